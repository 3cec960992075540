-- The key of a file's partition that says when its data is from, and that day, month or year as text.
CREATE OR REPLACE MACRO lakecat_store.partition_day(partition_values) AS
coalesce(
    list_filter(
        list_transform(map_entries(partition_values), lambda one: {'key': one.key, 'day': one.value}),
        lambda one: regexp_matches(one['day'], '^\d{4}-\d\d')
            OR regexp_matches(one['key'], '(?i)(^|_)(date|day|dt|ds|month|period)$') AND regexp_matches(one['day'], '^\d{6}')
    )[1],
    list_transform(
        list_filter(map_keys(partition_values), lambda key: regexp_matches(key, '(?i)(^|_)year$')),
        lambda key: {'key': key, 'day': concat_ws(
            '-', partition_values[key],
            lpad(partition_values[key[:-5] || 'month'], 2, '0'), lpad(partition_values[key[:-5] || 'day'], 2, '0')
        )}
    )[1]
);
