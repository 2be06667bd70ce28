"""Jobs that span the collector, the store and the site builder."""
