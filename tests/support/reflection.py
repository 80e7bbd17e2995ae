"""Finds every method that a server offers, so that none can be left out of a check."""

import grpc
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from lifelog.rpc.channels import open_channel


def methods(address, token):
    """All but health, which is open to anyone."""
    with open_channel(address, token) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        pool = DescriptorPool(database)
        return [
            f"/{service}/{method.name}"
            for service in database.get_services()
            if service != "grpc.health.v1.Health"
            for method in pool.FindServiceByName(service).methods
        ]


def status_of(address, method, token):
    """Send one empty request. On the wire, every kind of call is a stream each way."""
    metadata = [("authorization", f"Bearer {token}")] if token else None
    with grpc.insecure_channel(address) as channel:
        try:
            list(channel.stream_stream(method)(iter([b""]), metadata=metadata, timeout=30))
        except grpc.RpcError as failure:
            return failure.code()
    return grpc.StatusCode.OK
