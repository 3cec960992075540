"""The steps that end each write, in order. This imports most of lakecat, so only a write loads it."""

from lakecat.discovery.search_index import index
from lakecat.governance import rules
from lakecat.governance.crs_doubts import derive_crs_doubts
from lakecat.governance.declared_datasets import derive_declared
from lakecat.inventory.placer import derive_placements
from lakecat.lineage.closure import derive_closures
from lakecat.quality.arrivals import derive_arrivals
from lakecat.quality.contracts.bindings import bind_contracts
from lakecat.quality.schedules import derive_next_scheduled_times
from lakecat.quality.sensitive.classifier import classify
from lakecat.quality.sensitive.ranges import withhold_ranges
from lakecat.quality.volume import derive_anomalies
from lakecat.semantics.bindings import check_reported_metrics

DERIVATIONS = (
    derive_declared,
    check_reported_metrics,
    derive_placements,
    derive_crs_doubts,
    bind_contracts,
    classify,
    derive_closures,
    derive_arrivals,
    derive_anomalies,
    withhold_ranges,
    derive_next_scheduled_times,
    index,
    rules.evaluate,
)
