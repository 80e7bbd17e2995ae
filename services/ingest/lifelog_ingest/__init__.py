"""Photos in by MQTT or upload, receipts out."""
