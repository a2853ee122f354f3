"""The table of devices."""

from kerneljudge.contract import DeviceKind
from kerneljudge.devices import cpu, cuda
from kerneljudge.devices.interface import PlayerSide, RefereeSide

REFEREE_SIDES: dict[DeviceKind, type[cpu.CpuReferee | cuda.CudaReferee]] = {
    DeviceKind.CPU: cpu.CpuReferee,
    DeviceKind.CUDA: cuda.CudaReferee,
}
PLAYER_SIDES: dict[DeviceKind, type[cpu.CpuPlayer | cuda.CudaPlayer]] = {
    DeviceKind.CPU: cpu.CpuPlayer,
    DeviceKind.CUDA: cuda.CudaPlayer,
}

__all__ = ["PLAYER_SIDES", "REFEREE_SIDES", "PlayerSide", "RefereeSide"]
