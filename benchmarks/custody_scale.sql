-- Log n is seen in the forest as face 2n - 1 and, an hour later, at the mill as face 2n. A log comes every
-- 43 seconds and a delivery holds 50. The 25 sites grow with the whole, and one is a supplier's. Of every 80 logs, one is in
-- doubt and one has no link; the product itself writes their cards.
CREATE TEMPORARY TABLE made ON COMMIT DROP AS
SELECT n, 'L-' || upper(lpad(to_hex(2 * n - 1), 8, '0')) AS log, owner || 'Site ' || n % 25 AS site, 'D-' || n / 50 AS delivery,
       owner || 'T-' || n AS tag, owner <> '' AS supplied, timestamp '2024-01-01' + n * interval '43 s' AS felled, n % 40 <> 0 AS linked
FROM generate_series(1, :logs) AS n, coalesce(CASE n % 25 WHEN 3 THEN 'Supplier/' END, '') AS owner;
INSERT INTO organisations VALUES ('Supplier', false);

INSERT INTO photos (id, receipt, name, stage, site, delivery, tag, sha256, status, captured_at, utc_offset_seconds,
                    latitude, longitude, own_latitude, own_longitude, version, received_at, finished_at, organisation)
SELECT 2 * n - forest, lpad(to_hex(2 * n - forest), 32, '0')::uuid, n || '.jpg', CASE forest WHEN 1 THEN 'forest' ELSE 'sawmill' END,
       CASE forest WHEN 1 THEN site END, CASE forest WHEN 0 THEN delivery END, CASE forest WHEN 1 THEN tag END,
       lpad(to_hex(2 * n - forest), 64, '0'), 'done', felled + (1 - forest) * interval '1 h', 0, 60.001, 15.001, 60.001, 15.001, :version,
       felled + (1 - forest) * interval '1 h', felled, CASE WHEN supplied AND forest = 1 THEN 'Supplier' ELSE 'host' END
FROM made, (VALUES (1), (0)) AS stages (forest) ORDER BY 1;

INSERT INTO faces (id, photo_id, number, own_log, polygon, confidence, problems, patch_sha256, searched_version, matchable)
SELECT id, id, 0, 'L-' || upper(lpad(to_hex(id), 8, '0')), '[[0, 0], [400, 0], [400, 400]]', 1, '[]', sha256, version, true FROM photos;

INSERT INTO findings (first_face_id, second_face_id, version, verdict, score, basis, relation, measures, gallery_size)
SELECT 2 * n - 1, 2 * n, :version, CASE WHEN linked THEN 'match' ELSE 'review' END, 30, 'surface', 'same_cut', '{}', n
FROM made WHERE n % 80 <> 0;

INSERT INTO decisions (face_id, log, verdict, score, partner_face_id)
SELECT 2 * n - forest, log, 'match', 30, 2 * n - 1 + forest FROM made, (VALUES (1), (0)) AS stages (forest) ORDER BY 1;
INSERT INTO current_decisions SELECT face_id, id FROM decisions;

INSERT INTO log_cards (log, face_id, sightings, seen_at, flags, views, terms)
SELECT log, 2 * n - 1, 2, felled + interval '1 h', '[]', ARRAY[2 * n - 1, 2 * n],
       CASE WHEN felled::date < (felled + interval '1 h')::date THEN ARRAY['day:' || felled::date] END || ARRAY[
           'day:' || (felled + interval '1 h')::date, 'delivery:' || delivery, 'end:' || tag,
           CASE WHEN supplied THEN 'grade:attested' ELSE 'grade:proven' END]
           || CASE WHEN supplied THEN ARRAY['holder:Supplier'] END || ARRAY[
           'received:' || delivery, 'relied:host', 'seen:forest:' || felled::date, 'seen:sawmill:' || (felled + interval '1 h')::date,
           'site:' || site, 'stage:forest', 'stage:sawmill', 'tag:' || tag]
FROM made WHERE linked;
INSERT INTO log_terms SELECT term COLLATE "C", seen_at, log FROM log_cards, unnest(terms) AS term
WHERE term !~ '^relied:' ORDER BY 1, 2;
INSERT INTO log_reads SELECT fact, log, version FROM made, LATERAL (VALUES
    ('site:' || site, NULL), ('delivery:' || delivery, NULL), ('tag:' || tag, NULL), ('leaves:' || site, '')
) AS facts (fact, version) WHERE linked;
INSERT INTO party_cards SELECT 'Supplier', log, face_id, sightings, seen_at,
       ARRAY(SELECT replace(term, 'Supplier/', '') FROM unnest(terms) AS term WHERE term !~ '^(delivery|received|relied):'), flags
FROM log_cards JOIN made USING (log) WHERE supplied;
INSERT INTO party_terms SELECT organisation, term, seen_at, log FROM party_cards, unnest(terms) AS term;
INSERT INTO party_faces SELECT organisation, face_id + 1, face_id + 1, log FROM party_cards;
INSERT INTO site_counts SELECT organisation, substr(site, 6), term, count(*)
FROM (SELECT 'host' AS organisation, terms FROM log_cards UNION ALL SELECT organisation, terms FROM party_cards) AS cards,
     unnest(terms) AS site, unnest(terms) AS term
WHERE site ~ '^site:' AND term ~ '^(site|stage|grade|received):' GROUP BY 1, 2, 3;
INSERT INTO stale_photos (photo_id) SELECT 2 * n - forest FROM made, (VALUES (1), (0)) AS stages (forest) WHERE NOT linked OR n = 1;

INSERT INTO sites (approved_by, organisation, name, supplier, plot)
SELECT DISTINCT CASE WHEN supplied THEN 'benchmark' END, CASE WHEN supplied THEN 'Supplier' ELSE 'host' END, site, 'Owner of ' || site, jsonb '{"type": "Polygon", "coordinates": [[[15, 60], [15.01, 60], [15, 60.005], [15, 60]]]}' FROM made;
INSERT INTO deliveries (name, declared)
SELECT delivery, jsonb_agg(jsonb_build_object('tag', tag, 'site', site)) FROM made GROUP BY delivery ORDER BY min(n);
INSERT INTO names
SELECT DISTINCT kind, name, CASE WHEN name LIKE 'Supplier/%' THEN 'Supplier' ELSE 'host' END, lower(replace(name, 'Supplier/', ''))
FROM made, LATERAL (VALUES ('site', site), ('delivery', delivery), ('tag', tag)) AS named (kind, name);
INSERT INTO reviews (action, face_id, joined_to, apart_from, who, why)
SELECT 'confirm', 2 * n, 2 * n - 1, '{}', 'benchmark', 'made up' FROM made WHERE n % 80 = 3;

-- One photo in 160 failed, and as many are leaves.
INSERT INTO photos (id, receipt, name, stage, status, reason)
SELECT 2 * :logs + n, gen_random_uuid(), 'other.jpg', CASE WHEN n % 80 = 0 THEN 'leaf' ELSE 'sawmill' END, 'failed', 'made up'
FROM made WHERE NOT linked;
INSERT INTO leaves (photo_id) SELECT id FROM photos WHERE stage = 'leaf';

-- One entry a photo, with no valid hash.
INSERT INTO history
SELECT id, 'photos', id, '{"number": ' || id || ', "at": "2024-01-01T00:00:00+00:00", "who": null, "subject": "photos", '
       || '"key": "' || id || '", "change": "insert", "row": {}}', sha256, organisation
FROM photos WHERE sha256 IS NOT NULL;
