"""Branch and bound over sets of rules, compiled. With error-free answers, a belief is the set of rules that survive.

A set is a stretch of `Sets.order`, which each split sorts in place. Values are weighted by the set's prior mass.
What is `found` is always the score of a real policy; what is proved is kept apart, as `lower`.

Numba's cache does not notice a change in another file, so all that the search calls is in this one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import Floats, Ints
from app.engine.compiling import compiled
from app.engine.rule.options import SHORTFALL_WEIGHT, TIE

STOP = -1
UNLIMITED = 2**62
# Sets are told apart by 64 random bits. In the fullest table, two share a key once in about 100,000 searches.
ENTRY = np.dtype([("key", "u8"), ("found", "f8"), ("lower", "f8"), ("move", "i4"), ("stake", "f4")])
WORK, ROOM = 0, 1  # places in `Sets.left`
# Work is counted in nanoseconds, as measured on one core of a server.
PER_NODE, PER_LOOKUP, PER_RULE, PER_CELL = 100.0, 60.0, 4.0, 0.18


class Sets(NamedTuple):
    table: Ints  # [rule, type] -> label
    mass: Floats
    keys: Ints  # [rule]; a set's key is the sum of its rules'
    own_loss: Floats  # [rule], weighted: what remains even when it is known to be true
    crowding: Floats  # [rule], weighted: all but one rule of a leaf lose at least this much more
    cost: Floats  # [true label, prediction, type], over the receiving cases
    settled_loss: float  # of the types on which every rule agrees, which are left out
    adequate: float
    required: float
    by_price: Ints  # the types that can be asked, cheapest first
    price: Floats  # [type]
    charge: Ints  # [type], millionths
    order: Ints
    memo: NDArray[np.void]
    left: Floats
    # Scratch space, since compiled code that allocates is several times slower here.
    spare: Ints
    whole: Floats  # [label, type]
    part: Floats
    rest: Floats
    sums: Floats  # [2, type]
    leanings: Floats  # [the set and then each of its rules, type]; no rows unless labels and predictions are two
    firsts: Floats
    summed: Floats
    moves: Ints  # [depth, place]
    ends: Ints  # [depth, label]
    founds: Floats  # [depth, label]
    bounds: Floats  # [depth, label]


@compiled
def _tally(s: Sets, begin: int, end: int, into: Floats) -> float:
    """Fills [label, type] with the mass that gives the type that label. Returns the whole mass."""
    labels, types = into.shape
    for label in range(labels):
        for t in range(types):
            into[label, t] = 0.0
    total = 0.0
    for place in range(begin, end):
        rule = s.order[place]
        mass = s.mass[rule]
        total += mass
        for label in range(labels):
            for t in range(types):
                into[label, t] += mass if s.table[rule, t] == label else 0.0
    s.left[WORK] -= (end - begin + 1) * labels * (PER_RULE + PER_CELL * types)
    return total


@compiled
def _loss(s: Sets, tally: Floats, mass: float) -> float:
    labels, predictions, types = s.cost.shape
    s.left[WORK] -= labels * predictions * (PER_RULE + PER_CELL * types)
    loss, cost = s.settled_loss * mass, s.cost
    if labels == 2 and predictions == 2:
        for t in range(types):
            no, yes = tally[0, t], tally[1, t]
            loss += min(no * cost[0, 0, t] + yes * cost[1, 0, t], no * cost[0, 1, t] + yes * cost[1, 1, t])
        return loss
    for prediction in range(predictions):
        for t in range(types):
            s.sums[0, t] = 0.0
        for label in range(labels):
            for t in range(types):
                s.sums[0, t] += tally[label, t] * cost[label, prediction, t]
        for t in range(types):
            s.sums[1, t] = min(s.sums[1, t], s.sums[0, t]) if prediction else s.sums[0, t]
    for t in range(types):
        loss += s.sums[1, t]
    return loss


@compiled
def _score(s: Sets, loss: float, mass: float) -> float:
    """Of stopping with that loss."""
    return loss * SHORTFALL_WEIGHT if loss > s.required * mass else loss


@compiled
def _list_moves(s: Sets, money: int, depth: int) -> int:
    """Lists the affordable types that split the set tallied in `whole`, cheapest first. Returns how many."""
    count = 0
    for t in s.by_price:
        if s.charge[t] > money:
            break
        present = 0
        for label in range(len(s.whole)):
            present += s.whole[label, t] > 0
        s.moves[depth, count] = t
        count += present > 1
    s.left[WORK] -= PER_NODE + len(s.by_price) * len(s.whole)
    return count


@compiled
def _split(s: Sets, begin: int, end: int, t: int, depth: int) -> None:
    """Sorts the set by its labels for the type, and notes in `ends` where each label's rules end."""
    labels = len(s.whole)
    for label in range(labels):
        s.ends[depth, label] = 0
    for place in range(begin, end):
        s.spare[place] = s.order[place]
        s.ends[depth, s.table[s.order[place], t]] += 1
    start = begin
    for label in range(labels):
        start, s.ends[depth, label] = start + s.ends[depth, label], start
    for place in range(begin, end):
        label = s.table[s.spare[place], t]
        s.order[s.ends[depth, label]] = s.spare[place]
        s.ends[depth, label] += 1
    s.left[WORK] -= PER_RULE * (end - begin + labels)


@compiled
def _find(s: Sets, begin: int, end: int, requests: int, money: int) -> Any:
    """The set's entry, which is new if its `stake` is negative."""
    key = np.uint64(requests) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(money) * np.uint64(0xC2B2AE3D27D4EB4F)
    for place in range(begin, end):
        key += s.keys[s.order[place]]
    s.left[WORK] -= PER_LOOKUP + end - begin
    return _slot(s.memo, key, s.left)


@compiled
def _slot(memo: NDArray[np.void], key: np.uint64, left: Floats) -> Any:
    mask = len(memo) - 1
    slot = np.int64(key >> np.uint64(20)) & mask
    while memo[slot]["key"] != key and memo[slot]["key"] != 0:
        slot = (slot + 1) & mask
    entry = memo[slot]
    if entry["key"] == 0:
        entry["key"], entry["found"], entry["lower"], entry["move"], entry["stake"] = key, np.inf, 0.0, STOP, -1.0
        left[ROOM] -= 1
    return entry


@compiled
def _recall(s: Sets, begin: int, end: int, requests: int, money: int) -> tuple[float, float]:
    """What is found and proved of a set so far. A negative bound means that it has not been looked at."""
    if end - begin == 1:
        alone = _score(s, s.own_loss[s.order[begin]], s.mass[s.order[begin]])
        return alone, alone
    entry = _find(s, begin, end, min(requests, end - begin - 1), money)
    return entry["found"], entry["lower"] if entry["stake"] >= 0 else -1.0


@compiled
def copy_entries(old: NDArray[np.void], new: NDArray[np.void], left: Floats) -> None:
    for entry in old:
        if entry["key"]:
            copy = _slot(new, entry["key"], left)
            copy["found"], copy["lower"], copy["move"] = entry["found"], entry["lower"], entry["move"]
            copy["stake"] = entry["stake"]


@compiled
def _score_after(s: Sets, begin: int, end: int, t: int, depth: int) -> float:
    """Of stopping after the answer about a type. The largest part is what the others leave of the whole."""
    labels, types = s.whole.shape
    _split(s, begin, end, t, depth)
    largest = 0
    for label in range(labels):
        largest = label if s.whole[label, t] > s.whole[largest, t] else largest
    score, start, remaining = 0.0, begin, s.whole
    for label in range(labels):
        stop = s.ends[depth, label]
        if stop > start and label != largest:
            part = _tally(s, start, stop, s.part)
            score += _score(s, _loss(s, s.part, part), part)
            for other in range(labels):
                for u in range(types):
                    s.rest[other, u] = remaining[other, u] - s.part[other, u]
            remaining = s.rest
        start = stop
    return score + _score(s, max(_loss(s, s.rest, s.whole[largest, t]), 0.0), s.whole[largest, t])


@compiled
def _list_leanings(s: Sets, begin: int, end: int) -> float:
    """With two predictions, one number a type says which a rule favours. Returns the loss of always the first."""
    types, first = s.table.shape[1], 0.0
    for t in range(types):
        s.leanings[0, t] = 0.0
    for place in range(begin, end):
        rule, row, own = s.order[place], place - begin + 1, 0.0
        for t in range(types):
            is_one = s.table[rule, t] == 1
            of_first = s.mass[rule] * (s.cost[1, 0, t] if is_one else s.cost[0, 0, t])
            s.leanings[row, t] = s.mass[rule] * (s.cost[1, 1, t] if is_one else s.cost[0, 1, t]) - of_first
            own += of_first
        for t in range(types):
            s.leanings[0, t] += s.leanings[row, t]
        s.firsts[row] = own + s.settled_loss * s.mass[rule]
        first += s.firsts[row]
    s.left[WORK] -= (end - begin) * 2 * (PER_RULE + PER_CELL * types)
    return first


@compiled
def _score_by_leanings(s: Sets, begin: int, end: int, t: int, first: float) -> float:
    """As `_score_after`, several times faster. Most of an exact search is spent here."""
    width, lighter = s.leanings.shape[1], 1 if s.whole[1, t] < s.whole[0, t] else 0
    loss = other = own_first = 0.0
    for u in range(width):
        s.summed[u] = 0.0
    for place in range(begin, end):
        if s.table[s.order[place], t] == lighter:
            own_first += s.firsts[place - begin + 1]
            for u in range(width):
                s.summed[u] += s.leanings[place - begin + 1, u]
    for u in range(width):
        loss += min(s.summed[u], 0.0)
        other += min(s.leanings[0, u] - s.summed[u], 0.0)
    s.left[WORK] -= ((end - begin) / 2 + 3) * (PER_RULE + PER_CELL * width / 2)
    score = _score(s, max(loss + own_first, 0.0), s.whole[lighter, t])
    return score + _score(s, max(other + first - own_first, 0.0), s.whole[1 - lighter, t])


@compiled
def _best_last_query(s: Sets, begin: int, end: int, mass: float, loss: float, count: int, depth: int) -> Any:
    """One-step choice among the listed moves: its score and its type."""
    best = _score(s, loss, mass)
    move = STOP
    own = 0.0
    for place in range(begin, end):
        own += s.own_loss[s.order[place]]
    is_simple = count > 0 and 2 < end - begin < len(s.leanings)
    first = _list_leanings(s, begin, end) if is_simple else 0.0
    for place in range(count):
        t = s.moves[depth, place]
        total = s.price[t] * mass
        if total + own > best * TIE:
            break
        if (total + own) * TIE >= best and t > move:
            continue
        total += _score_by_leanings(s, begin, end, t, first) if is_simple else _score_after(s, begin, end, t, depth)
        if total * TIE < best or (total <= best * TIE and t < move):
            best = total
            move = t
    return best, move


@compiled
def _bound(s: Sets, begin: int, end: int, mass: float, requests: int, count: int, depth: int) -> float:
    """On any policy that asks. A rule either stands for a leaf, or shares one and loses its `crowding`.

    A leaf at depth d has paid at least the d lowest prices, and by Kraft's inequality takes labels^-d of the room for
    leaves. Any rent on that room gives a bound; a few are tried.
    """
    labels, deepest, size = len(s.whole), min(requests, count), end - begin
    cheapest = s.price[s.moves[depth, 0]]
    own = crowding = 0.0
    for place in range(begin, end):
        own += s.own_loss[s.order[place]]
        crowding += s.crowding[s.order[place]]
    usual = 1
    while usual < deepest and labels**usual < size:
        usual += 1
    cramped = labels**usual < size
    rent = crowding / 2 if cramped else 2 * mass * s.price[s.moves[depth, usual - 1]]
    best, step = mass * cheapest, 2.0
    for _ in range(2 if size < 32 else 8):
        total, room = -rent, 0.0
        for place in range(begin, end):
            rule = s.order[place]
            least, taken, paid, share = s.crowding[rule] + s.mass[rule] * cheapest, 0.0, 0.0, 1.0
            for d in range(min(deepest, 64)):
                paid += s.mass[rule] * s.price[s.moves[depth, d]]
                share = share / labels if d < 63 else 0.0
                if paid >= least:
                    break
                if paid + rent * share < least:
                    least, taken = paid + rent * share, share
            total += least
            room += taken
        best = max(best, total)
        rent, step = rent * step if room > 1 else rent / step, step**0.7
        s.left[WORK] -= size * (PER_RULE + 1.2 * usual)
    return float(own + best)


@compiled
def _order_moves(
    s: Sets, size: int, mass: float, loss: float, requests: int, count: int, keep: int, depth: int
) -> None:
    """Puts first the `keep` moves that cost least for each bit of information. Scarce requests are priced too."""
    bits = np.log2(size)
    scarcity = loss / mass / bits * min(1.0, 4.0 ** (bits - requests * np.log2(len(s.whole)) - 1)) + 1e-12
    scores, per_mass = s.sums[0], 1 / mass
    for place in range(count):
        t, mixing, at = s.moves[depth, place], 1.0, min(place, keep)
        if place >= keep and s.price[t] + scarcity >= scores[keep - 1]:  # and the later ones are dearer still
            break
        for label in range(len(s.whole)):
            mixing -= (s.whole[label, t] * per_mass) ** 2
        score = (s.price[t] + scarcity) / max(mixing * len(s.whole) / (len(s.whole) - 1), 1e-300)
        while at and scores[at - 1] > score:
            scores[at], s.moves[depth, at] = scores[at - 1], s.moves[depth, at - 1]
            at -= 1
        scores[at], s.moves[depth, at] = score, t
        s.left[WORK] -= PER_RULE + min(place, keep) - at


@compiled
def search(
    s: Sets, begin: int, end: int, requests: int, money: int, cutoff: float, stake: float, depth: int
) -> tuple[float, float]:
    """The best score found, and a lower bound. Policies that cost `cutoff` or more are of no interest.

    The most promising move is always tried, and the others where the set's mass is worth `stake`: at 0, all of them.
    """
    size = end - begin
    if size == 1:
        return _recall(s, begin, end, requests, money)
    requests = min(requests, size - 1)
    entry = _find(s, begin, end, requests, money)
    is_new, is_spent = entry["stake"] < 0, s.left[WORK] <= 0 or s.left[ROOM] <= 0 or depth == len(s.moves) - 1
    if not is_new and (entry["lower"] * TIE >= min(entry["found"], cutoff) or entry["stake"] < stake or is_spent):
        return entry["found"], entry["lower"]
    mass = _tally(s, begin, end, s.whole)
    loss = _loss(s, s.whole, mass)
    count = _list_moves(s, money, depth) if requests and loss > s.adequate * mass else 0
    stopping = _score(s, loss, mass)
    if is_new:
        entry["stake"] = np.inf
        if not count or requests == 1:
            entry["found"], entry["move"] = _best_last_query(s, begin, end, mass, loss, count, depth)
            entry["lower"] = entry["found"]
        else:
            entry["found"] = stopping
            entry["lower"] = min(stopping, _bound(s, begin, end, mass, requests, count, depth))
        if entry["lower"] * TIE >= min(entry["found"], cutoff) or is_spent:
            return entry["found"], entry["lower"]

    least = stopping
    while count and s.price[s.moves[depth, count - 1]] * mass * TIE >= min(entry["found"], cutoff):
        count -= 1
        least = min(least, s.price[s.moves[depth, count]] * mass)
    tried = count if not count or stake * count**2 <= mass else min(count, max(1, int(np.sqrt(mass / stake))))
    if tried < count:
        least = min(least, s.price[s.moves[depth, 0]] * mass)
    _order_moves(s, size, mass, loss, requests, count, tried, depth)
    for place in range(tried):
        t, limit, needed = s.moves[depth, place], min(entry["found"], cutoff), stake * (place + 1) ** 2
        found = lower = s.price[t] * mass
        if lower * TIE < limit and s.left[WORK] > 0 and s.left[ROOM] > 0:
            after = money if money == UNLIMITED else money - s.charge[t]
            _split(s, begin, end, t, depth)
            # Bounds on every part first, so that each is then searched under the tightest cutoff.
            for searching in range(2):
                start = begin
                for label in range(len(s.whole)):
                    stop = s.ends[depth, label]
                    if stop > start and lower * TIE >= limit:
                        found = np.inf
                    elif stop > start and not searching:
                        value, bound = _recall(s, start, stop, requests - 1, after)
                        if bound < 0 and stake < np.inf:
                            value, bound = search(s, start, stop, requests - 1, after, 0.0, needed, depth + 1)
                        s.founds[depth, label], s.bounds[depth, label] = value, max(bound, 0.0)
                        lower += max(bound, 0.0)
                    elif stop > start:
                        value, known = s.founds[depth, label], s.bounds[depth, label]
                        if value > known * TIE:
                            room = limit - lower + known
                            value, bound = search(s, start, stop, requests - 1, after, room, needed, depth + 1)
                            lower += bound - known
                        found += value
                    start = stop
            if found * TIE < entry["found"]:
                entry["found"], entry["move"] = found, t
        least = min(least, lower)
    entry["lower"] = max(entry["lower"], min(least, entry["found"]))
    if s.left[WORK] > 0 and s.left[ROOM] > 0 and stake > 0:
        entry["stake"] = stake * 0.999
    return entry["found"], entry["lower"]


@compiled
def follow_one_step(
    s: Sets, begin: int, end: int, requests: int, money: int, work: float, depth: int
) -> tuple[float, float]:
    """Offers repeated one-step choice to the memo, as deep as `work` goes.

    Returns the best total found, and a lower bound on that of one-step choice.
    """
    size = end - begin
    found, lower = search(s, begin, end, requests, money, 0.0, np.inf, depth)
    needs = len(s.by_price) * len(s.whole) * (size / 2 + 4) * (PER_RULE + PER_CELL * s.table.shape[1])
    if found <= lower * TIE or needs > work or s.left[ROOM] <= 0 or depth == len(s.moves) - 1:
        return found, lower
    work -= s.left[WORK]
    mass = _tally(s, begin, end, s.whole)
    loss = _loss(s, s.whole, mass)
    t = _best_last_query(s, begin, end, mass, loss, _list_moves(s, money, depth), depth)[1]
    if t == STOP:
        return found, _score(s, loss, mass)
    work += s.left[WORK]
    _split(s, begin, end, t, depth)
    requests, start = min(requests, size - 1), begin
    after = money if money == UNLIMITED else money - s.charge[t]
    total = bound = s.price[t] * mass
    for label in range(len(s.whole)):
        stop = s.ends[depth, label]
        if stop > start:
            before = s.left[WORK]
            share = work * (stop - start) / (end - start)
            value, least = follow_one_step(s, start, stop, requests - 1, after, share, depth + 1)
            total, bound, work, start = total + value, bound + least, work - before + s.left[WORK], stop
    entry = _find(s, begin, end, requests, money)
    if total * TIE < entry["found"]:
        entry["found"], entry["move"] = total, t
    return entry["found"], max(bound, lower)


@compiled
def write_policy(s: Sets, begin: int, end: int, requests: int, money: int, depth: int, steps: Floats, at: int) -> int:
    """Fills `steps` from row `at` with (type, total, score, mass, parent's row, label). Returns the next row.

    Parents come first, and a stop gets a row too.
    Totals are summed afresh, since a part may have improved after its parent was valued.
    """
    requests, row = min(requests, end - begin - 1), at
    # A set may have been solved at a lesser depth than it has here, so the policy can outrun the scratch space.
    t = _find(s, begin, end, requests, money)["move"] if requests and depth < len(s.moves) else STOP
    steps[row, 0], at = t, at + 1
    total = score = mass = 0.0
    if t == STOP and end - begin == 1:
        total, mass = s.own_loss[s.order[begin]], s.mass[s.order[begin]]
    elif t == STOP:
        mass = _tally(s, begin, end, s.whole)
        total = _loss(s, s.whole, mass)
    else:
        _split(s, begin, end, t, depth)
        after = money if money == UNLIMITED else money - s.charge[t]
        for label in range(len(s.whole)):
            stop = s.ends[depth, label]
            if stop > begin:
                child, at = at, write_policy(s, begin, stop, requests - 1, after, depth + 1, steps, at)
                steps[child, 4], steps[child, 5], begin = row, label, stop
                total += steps[child, 1] + steps[child, 3] * s.price[t]
                score += steps[child, 2] + steps[child, 3] * s.price[t]
                mass += steps[child, 3]
    steps[row, 1], steps[row, 2], steps[row, 3] = total, _score(s, total, mass) if t == STOP else score, mass
    return at
