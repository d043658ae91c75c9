"""What a notebook of the book needs: `from eurlex_study.study import book`.

The modules `build`, `notebooks`, `pages` and `assets` make the book, and no notebook imports them.
"""

from eurlex_study.study.book import widgets
from eurlex_study.study.book.charts import learning_curves
from eurlex_study.study.book.labs import check
from eurlex_study.study.book.lesson import Lesson, start
from eurlex_study.study.book.output import BY_HAND, figure, say, scores_table, show, table, timed

__all__ = [
    "BY_HAND",
    "Lesson",
    "check",
    "figure",
    "learning_curves",
    "say",
    "scores_table",
    "show",
    "start",
    "table",
    "timed",
    "widgets",
]
