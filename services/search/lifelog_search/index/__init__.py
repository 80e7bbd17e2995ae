"""Where entries live: one contract, on SQLite or Elasticsearch."""
