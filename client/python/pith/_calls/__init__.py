"""From a method's arguments to the wire and back, written once for both clients."""
