"""What both ends of a call agree on."""

UNARY_DEADLINE_SECONDS = 30
STREAM_DEADLINE_SECONDS = 24 * 3600

MAX_MESSAGE_BYTES = 40 * 2**20  # the largest photo, and its entry
