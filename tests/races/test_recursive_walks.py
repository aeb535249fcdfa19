"""A walk over a tree reaches memory by more paths than the analysis of a thread's identity can list."""

import pytest

from inspector.jobs.run import check
from inspector.model.options import BuildOptions, RunOptions

TREE = """#include <omp.h>
struct node { struct node *a, *b, *c, *d, *e, *f, *g, *h, *i, *j; int owner; } root;
int total;
void claim(struct node *n) {
  if (!n) return;
  n->owner = 1;
  claim(n->a), claim(n->b), claim(n->c), claim(n->d), claim(n->e);
  claim(n->f), claim(n->g), claim(n->h), claim(n->i), claim(n->j);
}
int main(void) {
#pragma omp parallel
  {
    if (omp_get_thread_num() == 0) claim(&root);
#pragma omp for
    for (int k = 0; k < 8; k++) total += k;
  }
}
"""


@pytest.mark.timeout(120)
def test_a_tree_that_one_thread_walks_is_built_and_hides_no_race(tmp_path):
    (path := tmp_path / "tree.c").write_text(TREE)
    (race,) = check([path], BuildOptions(), RunOptions()).findings
    assert race.kind == "data-race" and {place.line for place in race.locations} == {15}
