"""Harvest sites from a map file. Features with one name are the parcels of one site."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import shapely
from shapely.geometry.base import BaseGeometry

from endgrain.basics.text import as_shown, folded
from endgrain.custody.common.antimeridian import joined
from endgrain.custody.common.plots import (
    LARGEST_POINT_PLOT_HA,
    MOST_MENDED,
    Geometry,
    agrees,
    area_of,
    clean_plot,
    in_metres,
    outline_of,
)
from endgrain.custody.common.records import Parcel, Site
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.features import Feature
from endgrain.custody.formats.geojson import read_geojson
from endgrain.custody.formats.maps import MOST_FEATURES, read_map
from endgrain.custody.formats.quantities import PLAUSIBLE, Quantities
from endgrain.custody.formats.reading import Heading, Options, Reading
from endgrain.custody.formats.rows import layout_of
from endgrain.sheets.cells import Number
from endgrain.sheets.headings import Layout
from endgrain.sheets.limits import MOST_COLUMNS, refuse_over
from endgrain.sheets.tables import Unmapped

Fields = dict[str, Any]

MOST_CORNERS = 1_500_000
WIDEST_GAP_M = 50
"""A walk round a plot ends about where it began."""
OF_A_PARCEL = ("supplier", "country")
LISTED = ("permit", "eudr_reference")
"""A site has all that its parcels have."""


def read_plots(
    data: bytes, name: str, options: Options | None = None, reading: Reading | None = None
) -> list[Site]:
    """With `options.site`, the result is that one site, under the name that the file gives it."""
    options, reading = options or Options(), reading or Reading()
    features = (read_geojson if name.lower().endswith("json") else read_map)(data, name, reading)
    layout = layout_of(ImportKind.SITES, options)
    by_site: dict[str | None, list[tuple[Feature, Fields]]] = {}
    spelled: dict[str, str] = {}
    corners = parts = 0
    for feature in features:
        corners += int(shapely.get_num_coordinates(feature.shape))
        parts += max(1, int(shapely.get_num_geometries(feature.shape)))
        refuse_over(corners, MOST_CORNERS, "corners", name)
        refuse_over(parts, MOST_FEATURES, "features or parts of them", name)
        refuse_over(len(feature.properties), MOST_COLUMNS, "properties", feature.place)
        with blaming(feature.place):
            fields = _fields(feature, layout, reading)
        feature = replace(feature, properties={})
        site = fields.pop("site", None)
        by_site.setdefault(site and spelled.setdefault(folded(site), site), []).append((feature, fields))
    if options.site:
        by_site = _of_one_site(by_site, name, options.site, reading)
    if None in by_site:
        place = by_site[None][0][0].place
        problem = "it has no `name` or `ProductionPlace`; add one, or name the site when importing"
        raise Unmapped(f"{place}: {problem}.", list(reading.headings))
    return [_site(name, str(key), each, reading) for key, each in by_site.items()]


def _of_one_site(
    by_site: dict[str | None, list[tuple[Feature, Fields]]], name: str, site: str, reading: Reading
) -> dict[str | None, list[tuple[Feature, Fields]]]:
    names = [each for each in by_site if each]
    if len(names) <= 1:
        return (
            {min(names, default=site): [pair for each in by_site.values() for pair in each]}
            if by_site
            else {}
        )
    if site not in names or None in by_site:
        raise Unmapped(
            f"{name} holds {len(names)} sites, such as {' and '.join(names[:2])}, so it is not "
            f"the plot of {site}. Import it without naming a site. "
            "If they are parcels of one site, do not read their names.",
            list(reading.headings),
        )
    reading.note(f"Only {site} is read, of the {len(names)} sites in {name}.")
    return {site: by_site[site]}


def _fields(feature: Feature, layout: Layout, reading: Reading) -> Fields:
    given = {key: text for key, value in feature.properties.items() if (text := _text(value))}
    fields: Fields = {}
    for (heading, text), meaning in zip(given.items(), layout.header(list(given)), strict=True):
        column = meaning.column if meaning and meaning.column not in ("latitude", "longitude") else None
        reading.saw(Heading(heading=heading, column=column, unit=meaning and meaning.unit, example=text[:60]))
        if meaning and column in PLAUSIBLE:
            quantities = Quantities(column, layout.columns[column].units, meaning.unit, [text])
            try:
                if value := quantities.read(text):
                    fields.setdefault(column, value)
            except ValueError as error:
                raise ValueError(f"{heading} {text[:60]!r}: {error}") from None
        elif column:
            fields.setdefault(column, str(text))
    return fields


def _text(value: object) -> str:
    if value != value:  # NaN, which stands for an empty number
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Number(value if isinstance(value, int) else f"{value:.15g}")
    return "" if value is None else as_shown(str(value))


def _site(name: str, key: str, features: Sequence[tuple[Feature, Fields]], reading: Reading) -> Site:
    parcels: list[Parcel] = []
    for feature, own in features:
        with blaming(feature.place):
            parcels += _parcels(feature, own, reading)
    with blaming(f"{name}, site {key}"):
        parcels = _without_labels(list({parcel.model_dump_json(): parcel for parcel in parcels}.values()))
        fields = _common([own for _, own in features])
        for column in OF_A_PARCEL:
            values = {getattr(parcel, column) for parcel in parcels} - {None}
            if values:
                fields[column] = values.pop() if len(values) == 1 else None
            if fields.get(column):
                parcels = [parcel.model_copy(update={column: None}) for parcel in parcels]
        areas = [parcel.area_ha or area_of(parcel.plot) for parcel in parcels]
        is_stated = any(parcel.area_ha for parcel in parcels) and all(areas)
        return Site(
            name=key,
            plot=outline_of([(parcel.plot, parcel.area_ha) for parcel in parcels]),
            parcels=parcels if len(parcels) > 1 else None,
            # None is given too, because an old area must not outlive its plot.
            area_ha=round(sum(filter(None, areas)), 4) if is_stated else None,
            **fields,
        )


def _common(all_fields: Sequence[Fields]) -> Fields:
    common = {}
    for column in {column for fields in all_fields for column in fields} - {*OF_A_PARCEL, "area_ha"}:
        values = list(dict.fromkeys(fields[column] for fields in all_fields if column in fields))
        if column in LISTED:
            common[column] = ", ".join(sorted(values))
        elif len(values) > 1:
            raise ValueError(f"its parcels differ in {column}: {values[0]} and {values[1]}")
        else:
            common[column] = values[0]
    return common


def _parcels(feature: Feature, fields: Fields, reading: Reading) -> Iterator[Parcel]:
    plots = _plots(feature, reading)
    if not plots:
        raise ValueError("it has no geometry")
    stated, measured = fields.get("area_ha"), sum(area_of(plot) or 0 for plot in plots)
    if stated and measured and not agrees(stated, measured):
        reading.note(
            f"{feature.place}: its area, {stated:g}, is not read. The outline measures {measured:g} ha."
        )
        stated = None
    if stated and not measured and stated > LARGEST_POINT_PLOT_HA:
        reading.note(
            f"{feature.place} is a point for {stated:g} ha, so the EUDR export will need its polygon."
        )
    if not measured and len(plots) > 1:  # the area is of all the points together
        plots = [{"type": "MultiPoint", "coordinates": [plot["coordinates"] for plot in plots]}]
    own = {column: fields[column] for column in OF_A_PARCEL if column in fields}
    for plot in plots:
        yield Parcel(plot=plot, area_ha=stated if len(plots) == 1 else None, **own)


def _plots(feature: Feature, reading: Reading) -> list[Geometry]:
    """Clipping in a map program leaves lines and slivers beside a polygon."""
    shape, members = feature.shape, list(_members(feature.shape))
    lines = [each for each in members if isinstance(each, shapely.LineString) and not _is_ring(each)]
    if lines and any(each.area for each in members):
        reading.note(f"{feature.place}: a line beside its polygon is passed over.")
        left_over = set(map(id, lines))
        shape = shapely.GeometryCollection([each for each in members if id(each) not in left_over])
    plots, faulty, error = [], [], None
    for part in _parts(shape):
        try:
            plots.append(clean_plot(shapely.geometry.mapping(part)))
        except ValueError as fault:
            if not isinstance(part, shapely.Polygon) or (abs(shapely.get_coordinates(part)) > 181).any():
                raise
            faulty.append(shapely.make_valid(joined(part), method="structure"))
            error = error or fault
    if error:
        lost_ha = sum(in_metres(each, each).area for each in faulty if each.area) / 10_000
        if lost_ha >= MOST_MENDED * sum(area_of(plot) or 0 for plot in plots):
            raise error
        reading.note(f"{feature.place}: a sliver beside its polygon is passed over.")
    return plots


def _members(shape: BaseGeometry) -> Iterator[BaseGeometry]:
    if isinstance(shape, shapely.geometry.base.BaseMultipartGeometry):
        for part in shape.geoms:
            yield from _members(part)
    elif not shape.is_empty:
        yield shape


def _is_ring(line: BaseGeometry) -> bool:
    return len(line.coords) > 3 and _gap(line) <= min(WIDEST_GAP_M, _length(line) / 10)


def _parts(shape: BaseGeometry) -> Iterator[BaseGeometry]:
    if isinstance(shape, shapely.MultiLineString) and not all(map(_is_ring, shape.geoms)):
        shape = shapely.LineString(
            shapely.get_coordinates(shape)
        )  # a track that was paused has several pieces
    if shape.is_empty:
        return
    if isinstance(shape, shapely.geometry.base.BaseMultipartGeometry):
        for part in shape.geoms:
            yield from _parts(part)
    elif isinstance(shape, shapely.LineString):
        if len(shape.coords) < 3 or _gap(shape) > max(WIDEST_GAP_M, _length(shape) / 10):
            raise ValueError(f"it is a line that ends {_gap(shape):.0f} m from its start, and not an outline")
        yield shapely.Polygon(shape.coords)
    else:
        yield shape


def _gap(line: BaseGeometry) -> float:
    return _length(shapely.LineString([line.coords[0], line.coords[-1]]))


def _length(line: BaseGeometry) -> float:
    return float(in_metres(line, line).length)


def _without_labels(parcels: list[Parcel]) -> list[Parcel]:
    """A point inside the site's own outline only marks it."""
    shapes = [shapely.geometry.shape(parcel.plot) for parcel in parcels]
    outlines = shapely.STRtree([shape for shape in shapes if shape.area])
    return [
        parcel
        for parcel, shape in zip(parcels, shapes, strict=True)
        if shape.area or not len(outlines.query(shape, "within"))
    ]
