"""Long work in chunks that any process or machine can take, with a journal to resume from."""
