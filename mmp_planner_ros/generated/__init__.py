"""Generated worlds whose true costs are known, for tests, benchmarks and the demo. All are seeded."""
