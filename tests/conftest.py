from hypothesis import settings

# Seeded, and with no deadline: the first example may have to compile a kernel.
settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
