// Mappers, lambdas, references, strides and `link`. Only the lines with a `bad:` comment are wrong.
#include <assert.h>
#include <omp.h>

struct Row { int length; int *cells; };
#pragma omp declare mapper(Row row) map(row, row.cells[0:row.length])
#pragma omp declare mapper(halved: Row row) map(row.length, row.cells, row.cells[0:row.length / 2])

int linked[2] = {1, 2};
#pragma omp declare target link(linked)
#pragma omp declare target
int second() { return linked[1]; } // bad: `declare target link`
#pragma omp end declare target

struct Field {
  int size = 4, *data = new int[4]();
  Field() {
#pragma omp target enter data map(to: this[0:1], data[0:size])
  }
  void fill(const int &value) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < size; i++) data[i] = value;
#pragma omp target update from(data[0:size])
  }
  ~Field() {
#pragma omp target exit data map(delete: data[0:size], this[0:1])
    delete[] data;
  }
};

int main() {
  Row rows[2] = {{4, new int[4]()}, {2, new int[2]()}};
#pragma omp target map(rows)
  rows[0].cells[3] = rows[1].cells[1] = 5;
  assert(rows[0].cells[3] == 5 && rows[1].cells[1] == 5);
  Row row = rows[0];
#pragma omp target map(mapper(halved), tofrom: row)
  row.cells[3] = 6; // bad: Widen the section

  int total = 0, on_host = 1;
  auto add = [&](int amount) { total += amount; };
#pragma omp target map(total, on_host)
  add(3), on_host = omp_is_initial_device();
  assert(total == 3 && !on_host && omp_is_initial_device() && omp_get_num_devices() == 1);

  Field field;
  field.fill(7);
  assert(field.data[2] == 7 && omp_target_is_present(field.data, 0) && !omp_target_is_present(&total, 0));

  int grid[4][4] = {};
#pragma omp target data map(to: grid)
  {
#pragma omp target
    for (int i = 0; i < 16; i++) grid[i / 4][i % 4] = i;
#pragma omp target update from(grid[1:2:2][1:field.size / 2:2])
    assert(grid[1][1] == 5 && grid[1][3] == 7 && grid[3][1] == 13 && grid[3][3] == 15);
    total = grid[1][2]; // bad: reads `grid[1][2]`
  }

#pragma omp target
#pragma omp parallel for reduction(+: total) // bad: Add `map(tofrom: total)`
  for (int i = 0; i < 4; i++) total += i;
#pragma omp target map(on_host)
  {
#pragma omp parallel for reduction(+: total)
    for (int i = 0; i < 4; i++) total += i;
    on_host = total;
  }

  linked[1] = 8;
#pragma omp target map(to: linked) map(total)
  total = linked[1];
  assert(total == 8);
#pragma omp target map(total)
  total = second();
#pragma omp target update to(present: total) // bad: `present`
}
