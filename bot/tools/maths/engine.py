"""The part of maths that runs in a process of its own, where it can be killed."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import sympy

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import File, UserError
from greenroom.bot.tools.maths import algebra
from greenroom.bot.tools.maths.results import Worked, together
from greenroom.bot.tools.maths.tree import BY_ZERO, MAX_DIGITS, TOO_LARGE, Problem

CPU_SECONDS = 2.5
LONGEST_FORMULA = 1200


@contextmanager
def _bounded() -> Iterator[None]:
    """End the process after so much work. Counting CPU time keeps a busy machine from refusing honest sums."""
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    except ZeroDivisionError:
        raise UserError(tr(BY_ZERO)) from None
    except (OverflowError, MemoryError):
        raise UserError(tr(TOO_LARGE, most=MAX_DIGITS)) from None
    except sympy.matrices.exceptions.NonInvertibleMatrixError:
        raise UserError(tr("That matrix has no inverse: its determinant is 0.")) from None
    except sympy.NonSquareMatrixError:
        raise UserError(tr("That needs a square matrix.")) from None
    except sympy.ShapeError:
        raise UserError(tr("The sizes of those matrices do not fit together.")) from None
    except UserError:
        raise
    except NotImplementedError:
        raise UserError(tr("I have no method that works that out.")) from None
    except Exception:  # sympy refuses a wrong kind of value with errors of a dozen classes
        raise UserError(
            tr("I could not work that out. Check that each function has the kind of values it takes.")
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def work_out(problem: Problem) -> Worked:
    sys.set_int_max_str_digits(2 * MAX_DIGITS)
    first = problem.statements[0]
    if problem.units:
        from greenroom.bot.tools.maths import units

        units.registry()
        with _bounded():
            return units.work_out(problem.statements, problem.form)
    if first.kind == "call" and first.text == "plot" and len(problem.statements) == 1:
        from greenroom.bot.tools.maths import drawing

        with _bounded():
            plot = drawing.sample(first)
        return Worked((plot.caption,), plot.caption, (File("plot.png", drawing.draw(plot)),))
    with _bounded():
        page = algebra.work_out(problem.statements, problem.form)
    worked = replace(together(page.results), caveat=problem.note)
    if 0 < sum(map(len, page.formulas)) <= LONGEST_FORMULA:
        from greenroom.bot.tools.maths import drawing

        with suppress(Exception):  # the text is the result; a formula that can't be set only loses its picture
            worked = replace(worked, files=(*worked.files, File("result.png", drawing.typeset(page.formulas))))
    return worked
