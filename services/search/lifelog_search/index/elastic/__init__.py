"""The index on Elasticsearch 8 and 9 or OpenSearch, shared by any number of replicas."""
