"""The days, each with its ceilings."""

from dataclasses import replace

from tests.cluster.days.model import JOBSET, POD_GROUP, POOL, VOLCANO, ZONE, Load, Pool, Scenario


def tide(low: int, high: int, rise: int, fall: int) -> dict[int, int]:
    levels = [low + (high - low) * i // 5 for i in range(6)]
    up = {rise + 15 * i: levels[i + 1] for i in range(5)}
    return {0: low} | up | {fall + 15 * i: levels[4 - i] for i in range(5)}


SYSTEM = Pool("system", "system", (4, 16, 0), 0.2, most=4, start=1)
WEB = Pool("web", "cpu", (8, 32, 0), 0.4, most=50)
SPOT = Pool("spot", "cpu", (8, 32, 0), 0.15, most=20)
L4 = Pool("l4", "l4", (16, 64, 1), 0.9, most=16)
H100 = Pool("h100", "h100", (96, 900, 8), 28, most=12, burn_in=240)
SLICE = Pool("slice", "tpu", (112, 192, 4), 5, most=4, group=4)
DNS = Load("dns", "system", (0.5, 1, 0), {0: 2})
SMALL, TASK, INFER, RANK, HOST = (1, 2, 0), (3.5, 8, 0), (8, 32, 1), (80, 800, 8), (100, 160, 4)

# fmt: off
SCENARIOS = [
    Scenario("tide", 6, [replace(WEB, zones="abc", start=2, least=3)], [
        *(Load(f"cache-{z}", "cpu", SMALL, tide(3, 18, 30, 170), zone=z) for z in "abc"),
        Load("web", "cpu", SMALL, tide(12, 130, 20, 150)),
        Load("report", "cpu", SMALL, {140: 3, 200: 3}, 50)], (1.34, 0.87, 1, 0)),
    Scenario("burn-in", 6, [SYSTEM, replace(H100, duds=(3,)), replace(L4, burn_in=180)], [
        DNS, Load("train", "h100", RANK, {10: 4, 14: 2, 150: 3}, 60),
        Load("tune", "h100", (10, 100, 1), {260: 12}, 40),
        Load("embed", "l4", INFER, {20: 8, 24: 4, 130: 6}, 30)], (1.57, 1.22, 1, 0)),
    Scenario("stock-out", 6, [
        SYSTEM, WEB, replace(SPOT, name="spot-1", price=0.12, out=360),
        replace(SPOT, name="spot-2", out=90, silent=True, reclaims=(228, 250, 250)),
        replace(SPOT, name="spot-3", price=0.16, out=90, silent=True)], [
        DNS, Load("etl", "cpu", TASK, {10: 24, 220: 30}, 50)], (1.55, 8.8, 1, 0)),
    Scenario("gangs", 7, [
        SYSTEM, replace(H100, name="cheap", price=20, most=2), replace(H100, zones="bc", most=5)], [
        DNS, Load("four", "h100", RANK, {10: 4, 40: 4}, 60, VOLCANO, ZONE),
        Load("two", "h100", RANK, {25: 2, 200: 2}, 45, POD_GROUP, ZONE),
        Load("five", "h100", RANK, {210: 5}, 50, JOBSET, ZONE),
        Load("seven", "h100", RANK, {150: 7}, 240, VOLCANO, hopeless=True)],
        (1.87, 4.1, 0, 0), gpus=48),
    Scenario("slices", 5, [SYSTEM, *(replace(SLICE, name=f"slice-{n}") for n in "123")], [
        DNS, Load("train", "tpu", HOST, {10: 4, 20: 4, 170: 4}, 45, JOBSET, POOL),
        Load("probe", "tpu", HOST, {35: 1}, 90)], (1.64, 1.28, 0, 0)),
    Scenario("headroom", 5, [replace(WEB, start=3), L4], [
        Load("web", "cpu", SMALL, tide(10, 70, 20, 150)),
        Load("model", "l4", INFER, {30: 2, 60: 4, 90: 7, 160: 3, 200: 0})], (1.22, 0.06, 0, 0.135),
        headroom=(Load("spare", "cpu", SMALL, {0: 14}), Load("warm", "l4", INFER, {0: 2}))),
    Scenario("restarts", 5, [
        replace(WEB, start=1), replace(SPOT, out=300, silent=True), replace(H100, most=4)], [
        Load("etl", "cpu", TASK, {10: 16}, 40), Load("shop", "cpu", TASK, {0: 2}),
        Load("train", "h100", RANK, {15: 3, 19: 3, 180: 2}, 40)], (1.53, 4.3, 1, 0), restarts=7),
    Scenario("leftover", 5, [replace(WEB, start=3), Pool("big", "cpu", (64, 256, 0), 3.6, 6)], [
        Load("shop", "cpu", (3.75, 8, 0), {0: 6}), Load("bot", "cpu", SMALL, {40: 1}),
        Load("render", "cpu", (28, 100, 0), {15: 8, 60: 0})], (1.6, 0.85, 0, 0)),
    Scenario("mixed", 8, [
        replace(WEB, zones="abc", start=1, least=3), replace(H100, zones="ab", most=5), SLICE, L4,
        replace(L4, name="l4-spot", price=0.4, most=6, out=100, duds=(2,), reclaims=(290,))], [
        Load("web", "cpu", SMALL, tide(12, 110, 30, 260)),
        Load("ring", "cpu", SMALL, {120: 4, 400: 0}, gang=POD_GROUP),
        Load("embed", "l4", INFER, {20: 8, 270: 10}, 45),
        Load("train", "h100", RANK, {40: 4, 60: 3, 300: 4}, 60, VOLCANO, ZONE),
        Load("tpu", "tpu", HOST, {150: 4}, 70, JOBSET, POOL)], (1.39, 1.28, 2, 0.04),
        headroom=(Load("spare", "cpu", SMALL, {0: 7}),), gpus=44, restarts=45),
]
# fmt: on
