-- True, unless a review has narrowed the decisions to some datasets. Unlike a focus, it leaves the tags upstream in view.
CREATE OR REPLACE MACRO lakecat_store.under_review(subject) AS
getvariable('lakecat_reviewed') IS NULL OR list_contains(getvariable('lakecat_reviewed')::BIGINT[], subject);
