"""The runtime, as the runs import it."""

from folkmoot.operations.runtime import Runtime as Runtime
