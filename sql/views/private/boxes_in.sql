-- Grain: one row per box of a file or table that touches the given one. Either may cross the antimeridian.
-- It answers as spatial_cover would, but reads the boxes once.
CREATE OR REPLACE MACRO lakecat_store.boxes_in(w, s, e, n) AS TABLE
SELECT dataset_id, path
FROM lakecat_store.finest_box AS box
WHERE box.south <= greatest(s, n) AND box.north >= least(s, n)
    AND (
        w <= 180 AND e >= -180 AND lakecat_store.spans_meet(box.west, box.east, w, e)
        -- Longitudes past 180, as a panned web map gives them, and 180 itself, which is also -180.
        OR e >= 180 AND lakecat_store.spans_meet(box.west, box.east, greatest(w - 360, -180), e - 360)
        OR w <= -180 AND lakecat_store.spans_meet(box.west, box.east, w + 360, least(e + 360, 180))
    );
