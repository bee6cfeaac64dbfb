"""Jobs on a local Dask cluster of processes."""

import logging
import os
import signal
import socket

import pytest
from support.small_workspaces import two_bin

import heplimits as hl
from heplimits.jobs import pools

distributed = pytest.importorskip("distributed")

OPTIONS = {"calculator": "toys", "toys": 1500}


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def model():
    return hl.load(two_bin())


def test_a_scheduler_gives_the_numbers_of_one_thread(client, model):
    remote = hl.cls(model, scheduler=client.scheduler.address, **OPTIONS)
    assert remote.to_dict() == hl.cls(model, workers=1, **OPTIONS).to_dict()


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_a_worker_killed_midway_changes_nothing(client, model, monkeypatch):
    victim, wait, waits = min(client.run(os.getpid).values()), pools.DaskPool.wait, []

    def killing(pool, pending):
        waits.append(pending)
        if len(waits) == 2:
            os.kill(victim, signal.SIGKILL)
        return wait(pool, pending)

    monkeypatch.setattr(pools.DaskPool, "wait", killing)
    remote = hl.upper_limit(model, client=client, **OPTIONS)
    assert len(waits) > 10
    assert victim not in client.run(os.getpid).values()
    assert remote.to_dict() == hl.upper_limit(model, workers=1, **OPTIONS).to_dict()


def test_work_that_the_cluster_drops_is_a_computation_error(client, model, monkeypatch):
    wait = pools.DaskPool.wait

    def cancelling(pool, pending):
        pending.cancel()
        return wait(pool, pending)

    monkeypatch.setattr(pools.DaskPool, "wait", cancelling)
    with pytest.raises(hl.ComputationError, match="cluster gave up"):
        hl.cls(model, client=client, **OPTIONS)


def test_refusals(client, model, monkeypatch):
    with pytest.raises(hl.InputError, match="not both"):
        hl.cls(model, client=client, scheduler=client.scheduler.address, **OPTIONS)
    with pytest.raises(hl.InputError, match="must be a Dask client"):
        hl.cls(model, client="cluster", **OPTIONS)
    monkeypatch.setattr(pools, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(hl.InputError, match="cannot reach a Dask scheduler"):
            hl.cls(model, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}", **OPTIONS)
