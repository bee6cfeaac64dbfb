"""Statistical models behind one interface, and the ways to read and build them."""
