"""The host's end of the serial protocol. Bytes and times go in, bytes come out: no I/O."""
