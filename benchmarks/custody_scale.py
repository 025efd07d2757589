"""How a custody query and each list page slow down from 10,000 sightings to 1,000,000.

    python benchmarks/custody_scale.py [--large 1000000]

The rows are made up by SQL, with no photos behind them. Both databases are on one Postgres, and are asked in
turn through the whole web application. It uses the system of ENDGRAIN_HOME, and removes its two databases.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fastapi.testclient import TestClient
from sqlalchemy import make_url, select, text

from endgrain.access.tokens import NewToken, create_token
from endgrain.cli.session import home_system
from endgrain.console.service import create_app
from endgrain.custody.linking.settling import settle, writing
from endgrain.custody.reports.accounts import balance
from endgrain.db.custody_tables import log_cards
from endgrain.db.migrate import migrate
from endgrain.servers.backend import Backend
from endgrain.vision import version

LIMIT = 2
ROUNDS = 15
SUPPLIER = "supplier, "
SECONDARY_INDEXES = """
    SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
    JOIN pg_class ON oid = indrelid AND relnamespace = 'public'::regnamespace WHERE NOT indisunique
"""
COPY_ACCOUNT = """
    INSERT INTO accounts (organisation, delivery_id, needs_action, day, summary, wood)
    SELECT accounts.organisation, id, needs_action, own, summary,
           replace(wood::text, day::text, own::text)::jsonb
    FROM accounts, deliveries, date(timestamp '2024-01-01' + (id - 1) * interval '2150 s') AS own
    WHERE name <> 'D-1'
"""
"""The product works out one delivery's account, and each other gets it with a day of its own."""


def pages(logs: int) -> dict[str, str]:
    middle = logs // 2 + 1
    log, day = f"L-{2 * middle - 1:08X}", time.strftime("%Y-%m-%d", time.gmtime(1_704_067_200 + middle * 43))
    return {
        "custody of a log, API": f"/api/logs/{log}",
        "a log's page": f"/logs/{log}",
        "logs": "/logs",
        "logs, from the middle": f"/logs?after={day}_{(1_704_067_200 + middle * 43) * 10**6}_{log}",
        "logs by id, API": f"/api/logs?after={log}",
        "search by log": f"/logs?log={log}",
        "search by tag": f"/logs?tag=T-{middle}",
        "search by site": "/logs?site=Site 7",
        "search by site and stage": "/logs?site=Site 7&stage=sawmill",
        "search by site and day": f"/logs?site=Site 7&since={day}&until={day}",
        "search by delivery": f"/logs?delivery=D-{middle // 50}",
        "search by stage": "/logs?stage=sawmill",
        "search by day": f"/logs?since={day}&until={day}",
        "search by stage and day": f"/logs?stage=sawmill&since={day}&until={day}",
        "search by supplier": "/logs?supplier=Owner of Site 7",
        "search by grade": "/logs?origin_grade=proven",
        "review queue": "/review",
        "decisions": "/decisions",
        "flags": "/flags",
        "deliveries": "/deliveries",
        "one delivery": f"/delivery?name=D-{middle // 50}",
        "sites": "/sites",
        "photos": "/photos",
        "failed photos": "/failed",
        "leaves": "/leaves",
        "proposals": "/proposals",
        "spot checks": "/spot-checks",
        "history": "/history",
        "suppliers": "/suppliers",
        "a supplier's day": f"/supplier?name=Owner of Site 7&since={day}&until={day}",
        "waiting plots": "/plots/waiting",
        "layers": "/layers",
        "cameras": "/cameras",
        "the line's display": "/line/results",
        "the line's answers, API": "/api/line/logs",
        "changes, API": "/api/changes",
        "closings": "/closings",
        "(totals) overview": "/",
        "(totals) one day's wood": f"/totals?by=site&since={day}&until={day}",
        "one site": "/site?name=Site 7",
        **{
            f"{SUPPLIER}{path.partition('?')[0]}{' by tag' * ('tag' in path)}": path
            for path in (
                "/logs",
                "/logs?tag=T-28",
                "/logs/L-00000037",
                "/flags",
                "/photos",
                "/history",
                "/site?name=Site 3",
            )
        },
    }


@contextmanager
def filled(main: Backend, sightings: int) -> Iterator[Backend]:
    name = f"benchmark_{sightings}"
    url = make_url(main.settings.required("database_url")).set(database=name)
    backend = Backend(main.settings.model_copy(update={"database_url": url.render_as_string(False)}))
    with main.database.connect() as server:
        server.execution_options(isolation_level="AUTOCOMMIT").execute(text(f"CREATE DATABASE {name}"))
        try:
            fill(backend, sightings // 2)
            yield backend
        finally:
            server.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))


def fill(backend: Backend, logs: int) -> None:
    with backend.database.transaction() as connection:
        migrate(connection)
    with backend.database.transaction() as connection:
        connection.execute(text("SET LOCAL session_replication_role = replica; SET LOCAL timezone = 'UTC'"))
        connection.execute(text("SET LOCAL maintenance_work_mem = '512MB'; SET LOCAL work_mem = '512MB'"))
        indexes = connection.execute(text(SECONDARY_INDEXES)).all()
        connection.execute(text(f"DROP INDEX {', '.join(name for name, _ in indexes)}"))
        rows = Path(__file__).with_suffix(".sql").read_text()
        connection.execute(text(rows), {"logs": logs, "version": version.TEMPLATE_VERSION})
        for _, definition in indexes:
            connection.exec_driver_sql(definition)
    with backend.database.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT").execute(text("VACUUM ANALYZE"))
        sample = select(log_cards).where(log_cards.c.log == "L-00000001")
        made_up = connection.execute(sample).one()
        settle(backend.database)
        assert connection.execute(sample).one() == made_up, (
            "the made-up cards are not what the product writes"
        )
        connection.execute(
            text("DELETE FROM stale_accounts; INSERT INTO stale_accounts VALUES ('delivery:D-1')")
        )
        balance(backend.database)
        connection.execute(text(COPY_ACCOUNT))
        connection.execute(text("ANALYZE log_cards, log_terms, accounts"))


def _supplier_of(backend: Backend) -> dict[str, str]:
    with writing(backend.database, "benchmark") as connection:
        issued = create_token(connection, NewToken(name="supplier", role="supplier", organisation="Supplier"))
    return {"Authorization": f"Bearer {issued.secret}"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=int, default=1_000_000)
    sizes = (10_000, parser.parse_args().large)
    with ExitStack() as stack:
        system = stack.enter_context(home_system().running())
        token = {"Authorization": f"Bearer {system.settings.api_token}"}
        backends = [stack.enter_context(filled(system, size)) for size in sizes]
        hosts = [TestClient(create_app(each), headers=token) for each in backends]
        suppliers = [TestClient(create_app(each), headers=_supplier_of(each)) for each in backends]
        print(f"{'median ms':<28}{sizes[0]:>10,}{sizes[1]:>11,}  ratio")
        slow = []
        for name in pages(0):
            times: list[list[float]] = [[], []]
            for _ in range(ROUNDS):
                for client, size, taken in zip(
                    suppliers if name.startswith(SUPPLIER) else hosts, sizes, times, strict=True
                ):
                    began = time.perf_counter()
                    client.get(pages(size // 2)[name]).raise_for_status()
                    taken.append(1000 * (time.perf_counter() - began))
            small, large = map(statistics.median, times)
            print(f"{name:<28}{small:>10.1f}{large:>11.1f}{large / small:>7.2f}", flush=True)
            slow += [name] * (large / small > LIMIT and not name.startswith("(totals)"))
    return len(slow)


if __name__ == "__main__":
    sys.exit(main())
