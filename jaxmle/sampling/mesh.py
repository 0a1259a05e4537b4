"""Share a batch of chains or fits among the devices of a mesh."""

from collections.abc import Callable
from typing import Any

import jax
from jax.sharding import AxisType, Mesh, PartitionSpec

from jaxmle.core.errors import InputError


def checked_mesh(mesh: Mesh) -> Mesh:
    """The same devices, with axes along which JAX moves arrays as needed."""
    if not isinstance(mesh, Mesh):
        raise InputError(
            "mesh must be a jax.sharding.Mesh, such as "
            f"jax.make_mesh((jax.device_count(),), ('batch',)), not {mesh!r}"
        )
    return Mesh(mesh.devices, mesh.axis_names, (AxisType.Auto,) * len(mesh.axis_names))


def across(mesh: Mesh | None, function: Callable[[Any, Any], Any], shared: Any, batch: Any) -> Any:
    """`function(shared, member)` for each member of the batch, with an equal share per device.

    Each device runs its own loops, and waits for no other before the end.
    """
    each = jax.vmap(function, (None, 0))
    if mesh is None:
        return each(shared, batch)
    mesh = checked_mesh(mesh)
    split = PartitionSpec(mesh.axis_names)
    count = len(jax.tree.leaves(batch)[0])
    if count % mesh.size:
        raise InputError(f"{count} chains cannot be shared equally among {mesh.size} devices")
    specs = PartitionSpec(), split
    with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
        shard = jax.shard_map(each, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False)
        return shard(shared, batch)
