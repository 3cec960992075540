-- The first and last instant of a period that starts on a day, in UTC. NULL if there is no such day.
CREATE OR REPLACE MACRO lakecat_store.period_from(day, length) AS
CASE WHEN TRY_CAST(day AS DATE) IS NOT NULL THEN [
    timezone('UTC', TRY_CAST(day AS TIMESTAMP)),
    timezone('UTC', TRY_CAST(day AS TIMESTAMP) + length - INTERVAL 1 MICROSECOND)
] END;
