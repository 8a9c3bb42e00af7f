"""Backward induction under any premises, in passes.

Each pass goes into the states where at least some amount of loss is at stake, and the next lowers that amount. A round
that looks worse by itself needs a higher stake, so early passes follow the obvious choice to its end and later ones
try the alternatives. It ends when the best score found meets a proved lower bound, or when the work runs out. A score
is always that of a real policy; bounds are kept apart and never stand in for one.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from app.engine.arrays import Ints
from app.engine.rule.lookahead import Additions, Lookahead
from app.engine.rule.one_step import one_step_costs_at_least
from app.engine.rule.options import TIE, Option, Options, Policy, Round, Step, joined, rank
from app.engine.rule.terms import MOST_ROUNDS, State

STAKE_SHRINKS_BY = 4
RANK_PENALTY = 3  # the nth best round needs n to this power times the stake
SECONDS_PER_MOVE = 2e-6
SHARE_FOR_PROOF = 0.5  # of the planning time, on top of it, where an inexact policy departs from one-step choice


@dataclass(slots=True)
class _Move:
    ask: Round
    price: float
    as_last: float  # its score if questioning ended with it
    total: float
    score: float
    bound: float
    larger_bound: float  # on the rounds that add to it and are not listed yet
    after: list[tuple[str, float, _Node]] | None = None


@dataclass(slots=True, eq=False)
class _Node:
    state: State
    stop: Option
    total: float
    score: float
    bound: float
    best: _Move | None = None
    moves: list[_Move] | None = None  # best by itself first
    listed: set[Round] = field(default_factory=set)
    left_out: float = math.inf
    lowest_stake_tried: float = math.inf


def _is_exact(value: _Node | _Move) -> bool:
    return value.score <= value.bound * TIE


class Induction:
    def __init__(self, look: Lookahead, state: State, first_queries: Additions) -> None:
        self.look = look
        self._nodes: dict[Hashable, _Node] = {}
        self._root = self._node(state)
        self._nodes.clear()  # a first query that tells nothing must not lead back to the root
        self._open(self._root, first_queries)
        self._first_choice = self._root.best  # of one-step choice
        self._proving_seconds = max(look.seconds_left * SHARE_FOR_PROOF, 0)

    def search(self, *, value_all: bool = False) -> Options:
        """With `value_all`, first rounds that cannot be best are valued too, as far as the work allows."""
        root = self._root
        stake = root.stop.score
        while True:
            self._improve(root, stake, depth=0, prune=not value_all)
            stake /= STAKE_SHRINKS_BY
            is_done = _is_exact(root) and (not value_all or all(map(_is_exact, root.moves or ())))
            if is_done or not stake or self.look.seconds_left <= 0:
                break
        options = (Option(move.ask, move.total, move.score) for move in self._first_moves())
        return Options(rank([root.stop, *options]), root.bound)

    def matches_one_step(self, score: float) -> bool:
        """Whether repeated one-step choice is proved to score no better. Not tried where both would ask the same."""
        if self._root.best is self._first_choice:
            return False
        ask = self._first_choice.ask if self._first_choice else ()
        return one_step_costs_at_least(self.look.afresh(self._proving_seconds), self._root.state, ask, score)

    def write_policy(self, first: Option) -> Policy:
        moves = [move for move in self._first_moves() if move.ask == first.ask]
        places: dict[_Node, int] = {}
        policy = []
        for move in moves:  # which grows on the way
            after = {}
            for name, _, child in move.after or ():
                if child.best and child not in places:
                    places[child] = len(moves)
                    moves.append(child.best)
                if child.best:
                    after[name] = places[child]
            policy.append(Step(move.ask, move.total, move.score, after))
        return policy

    def _first_moves(self) -> list[_Move]:
        root = self._root
        return list({move.ask: move for move in (root.best, *(root.moves or ()), self._first_choice) if move}.values())

    def _improve(self, node: _Node, stake: float, depth: int, *, prune: bool = True) -> None:
        look = self.look
        node.lowest_stake_tried = stake
        if node.moves is None:
            self._open(node, look.extend(node.state, look.terms.informative(node.state)))
        moves = node.moves or []
        tried = int(min((node.stop.score / stake) ** (1 / RANK_PENALTY) * TIE, 1e9)) if stake else 10**9
        while look.seconds_left > 0 and self._grow_one(node, moves, tried):
            pass
        look.seconds_left -= SECONDS_PER_MOVE * (6 + len(moves) / 4)
        for place, move in enumerate(moves[:tried], 1):
            if look.seconds_left <= 0:
                break
            if move.bound * TIE < (node.score if prune else move.score):
                self._refine(move, node.state, stake * place**RANK_PENALTY, depth + 1)
                self._offer(node, move)
        node.bound = min([node.score, node.left_out, *(min(move.bound, move.larger_bound) for move in moves)])
        if prune:
            node.moves = [move for move in moves if min(move.bound, move.larger_bound) * TIE < node.score]

    def _open(self, node: _Node, found: Additions) -> None:
        node.moves = []
        self._list(node, node.moves, (), found)

    def _list(self, node: _Node, moves: list[_Move], ask: Round, found: Additions) -> None:
        terms, left = self.look.terms, node.state.left
        self.look.seconds_left -= SECONDS_PER_MOVE * (10 + len(found.queries))
        grows = left.requests != len(ask) + 1 and terms.rounds_matter(left)
        addition = terms.least_addition(np.flatnonzero(terms.offered)) if grows else math.inf
        for option, price, bound in zip(found.options(ask), found.prices.tolist(), found.bounds.tolist(), strict=True):
            moves.append(_Move(option.ask, price, option.score, option.total, option.score, bound, price + addition))
            self._offer(node, moves[-1])
            if ask:
                node.listed.add(option.ask)
        node.left_out = min(node.left_out, found.left_out)
        moves.sort(key=lambda move: move.as_last)

    def _grow_one(self, node: _Node, moves: list[_Move], tried: int) -> bool:
        """Lists the rounds that are one query larger than the best that has not been grown."""
        look, state = self.look, node.state
        move = next((move for move in moves[:tried] if move.larger_bound * TIE < node.score), None)
        if move is None:
            return False
        look.seconds_left -= SECONDS_PER_MOVE * (30 + len(moves) / 20)
        allowed = look.terms.informative(state, move.ask).tolist()
        queries: Ints = np.array([q for q in allowed if joined(move.ask, q) not in node.listed], dtype=int)
        if len(queries) and look.can_extend(state, move.ask, queries):
            self._list(node, moves, move.ask, look.extend(state, queries, move.ask))
        elif len(queries):
            node.left_out = min(node.left_out, move.larger_bound)
        move.larger_bound = math.inf
        return True

    def _refine(self, move: _Move, state: State, stake: float, depth: int) -> None:
        look = self.look
        if move.after is None:
            move.after = [(b.name, b.chance, self._node(b.state)) for b in look.answered(state, move.ask)]
        look.seconds_left -= SECONDS_PER_MOVE * 3
        for _, chance, node in move.after:
            worth_it = stake / chance <= node.stop.score and stake / chance < node.lowest_stake_tried
            if worth_it and not _is_exact(node) and depth < MOST_ROUNDS and look.seconds_left > 0:
                self._improve(node, stake / chance, depth)
        move.total = move.price + sum(chance * node.total for _, chance, node in move.after)
        move.score = move.price + sum(chance * node.score for _, chance, node in move.after)
        move.bound = max(move.bound, move.price + sum(chance * node.bound for _, chance, node in move.after))

    @staticmethod
    def _offer(node: _Node, move: _Move) -> None:
        if move is node.best or move.score * TIE < node.score:
            node.best, node.total, node.score = move, move.total, move.score

    def _node(self, state: State) -> _Node:
        identity = self.look.identity(state)
        if identity not in self._nodes:
            stop = self.look.stopping(state)
            self._nodes[identity] = _Node(state, stop, stop.total, stop.score, self.look.floor(state))
        return self._nodes[identity]
