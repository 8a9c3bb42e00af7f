from functools import partial

from app.engine.seam import Strategy
from app.engine.search.bayes import BAYES
from app.engine.search.chance import CHANCE
from app.engine.search.poles import POLES
from app.engine.search.problem import SearchProblem
from app.engine.search.protocol import search

STRATEGIES: dict[str, Strategy[SearchProblem]] = {
    "bayes": partial(search, BAYES),
    "poles": partial(search, POLES),
    "random": partial(search, CHANCE),
}
