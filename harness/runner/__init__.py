"""JSON-RPC over a byte stream: framing, deadlines, restarts and parallel jobs. It never sees a label."""
