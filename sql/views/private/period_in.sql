-- The first and last instant of the day, month, year or run of years in a name, as in flood_2023 or S2A_20230305T1011.
-- A number that may be a year does not count beside exactly one other long number: the two are a tile's column and row.
CREATE OR REPLACE MACRO lakecat_store.period_in(name) AS
list_transform([{
    'day': regexp_extract(name, '(?:^|\D)(19\d\d|20[0-3]\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-2]\d|3[01])(?:\d{6})?(?:\D|$)', ['y', 'm', 'd']),
    'month': regexp_extract(name, '(?:^|\D)(19\d\d|20[0-3]\d)[-_.]?(0[1-9]|1[0-2])(?:[^\pL\d]|$)', ['y', 'm']),
    'years': regexp_extract(name, '(?:^|\D)(19\d\d|20[0-3]\d)(?:[-_](19\d\d|20[0-3]\d))?(?:[^\pL\d]|[qQwW]\d|$)', ['first', 'last'])
}], lambda found: CASE
    WHEN regexp_matches(name, '^part[-_]|[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-|[0-9a-f]{24}') THEN NULL
    WHEN found['day']['y'] != '' THEN lakecat_store.period_from(
        found['day']['y'] || '-' || found['day']['m'] || '-' || found['day']['d'], INTERVAL 1 DAY
    )
    WHEN len(regexp_extract_all(regexp_replace(name, '(19|20)\d\d([-_](19|20)\d\d|\d\d)?', ''), '\d{3,}')) = 1 THEN NULL
    WHEN found['month']['y'] != '' THEN lakecat_store.period_from(found['month']['y'] || '-' || found['month']['m'] || '-01', INTERVAL 1 MONTH)
    WHEN found['years']['first'] != '' AND NOT regexp_matches(name, '(?i)epsg|srid') THEN lakecat_store.period_from(
        found['years']['first'] || '-01-01',
        to_years(1 + greatest(0, TRY_CAST(found['years']['last'] AS INTEGER) - TRY_CAST(found['years']['first'] AS INTEGER)))
    )
END)[1];
