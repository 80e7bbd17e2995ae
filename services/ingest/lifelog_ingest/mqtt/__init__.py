"""Photos in and receipts out over MQTT, through the embedded broker or a separate one."""
