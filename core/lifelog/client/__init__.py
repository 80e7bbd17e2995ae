"""A typed, blocking client for apps.

with Client.connect("127.0.0.1:50051", token) as lifelog:
    for hit in lifelog.search("coffee yesterday morning").hits:
        print(hit.entry.capture_time, hit.entry.caption)
"""

from lifelog.client.client import Client
from lifelog.client.values import Changes, Entry, Filter, Fold, Hit, KeptBy, Page, Photo, Reading

__all__ = [
    "Changes",
    "Client",
    "Entry",
    "Filter",
    "Fold",
    "Hit",
    "KeptBy",
    "Page",
    "Photo",
    "Reading",
]
