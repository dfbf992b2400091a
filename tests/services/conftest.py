import pytest


@pytest.fixture
def client(either_server):
    return either_server.client()


@pytest.fixture
def dataset(client, photos):
    return client.add(photos, features="histogram")
