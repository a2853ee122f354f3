from tests.service.conftest import postgres, postgres_url

__all__ = ["postgres", "postgres_url"]
