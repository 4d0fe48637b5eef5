"""A Ray cluster of two nodes on loopback. It prints its address, and runs until its stdin closes."""

import sys

from ray.cluster_utils import Cluster

from rlm_store.ray_workers import private_ray

if __name__ == "__main__":
    with private_ray():
        cluster = Cluster()
        try:
            node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
            cluster.add_node(include_dashboard=False, **node)
            cluster.add_node(**node)
            print(cluster.address, flush=True)
            sys.stdin.read()
        finally:
            cluster.shutdown()
