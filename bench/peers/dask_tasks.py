"""Prints how many empty tasks a second Dask distributed runs, with a worker process for each core."""

import os
import sys
import time

from distributed import Client, LocalCluster, wait


def nothing(_: int) -> None:
    return None


def main(count: int) -> None:
    cores = len(os.sched_getaffinity(0))
    with (
        LocalCluster(n_workers=cores, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        wait(client.map(nothing, range(100), pure=False))
        began = time.perf_counter()
        wait(client.map(nothing, range(count), pure=False))
        print(count / (time.perf_counter() - began))


if __name__ == "__main__":
    main(int(sys.argv[1]))
