-- Whether a column's name says that it records when rows were loaded or edited, and not when they are from.
CREATE OR REPLACE MACRO lakecat_store.is_load_time(column_name) AS
regexp_matches(
    lower(regexp_replace(column_name, '([a-z])([A-Z])', '\1_\2', 'g')),
    '^_|(^|[_ .])(load(ed)?|ingest(ed|ion)?|insert(ed)?|import(ed)?|export(ed)?|extract(ed)?|etl|dbt|dwh?|sync(ed)?|processed'
    || '|fetched|crawled|scraped|(down|up)loaded|updated?|modified|edit(ed)?)([_ ](at|on|date|dt|day|year|time|ts|timestamp|utc))*$'
    || '|^(load|ingest|etl|import)(date|time)$'
);
