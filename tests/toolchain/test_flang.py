"""flang's code goes through our own passes, and is linked with its runtime."""

import inspector
from tests.oracles import tool
from tests.support import write

MODULE = """module m
contains
  integer function twice(i)
    interface
      integer function one() bind(c)
      end
    end interface
    twice = 2 * i * one()
  end
end
"""
FIXED_FORM = """      use m
      integer s
      s = 0
c$omp parallel reduction(+:s) num_threads(3)
      print '(20i1)', (twice(1), i = 1, 20)
      s = s +
     &  twice(2)
c$omp atomic write release
      last = 1
c$omp end parallel
      print '(i0)', s
      end
"""


def test_modules_fixed_form_c_and_a_shared_unit(tmp_path):
    files = {"main.f": FIXED_FORM, "m.F90": MODULE, "one.c": "int one(void) { return 1; }"}
    paths = [write(tmp_path, *each) for each in files.items()]
    trace = inspector.run(paths, compiler=tool("flang-22"), hooks=True, seed=1)
    assert trace.text_of(1) == f"{'2' * 20}\n" * 3 + "12\n"
    assert "@__cyg_profile_func_enter(" in trace.build.units[1].stages[-1].ir
