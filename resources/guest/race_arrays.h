/* More words for race_library.c: the arrays of Fortran's runtimes and of BLAS. */
#pragma once

enum { MOST_DIMENSIONS = 15 };

struct shape {
  const char *base;
  long bytes, rank; /* of an element */
  struct { long extent, stride; } dimensions[MOST_DIMENSIONS];
};

/* Leading dimensions that are contiguous become one element. */
static void join_dimensions(struct shape *shape, long *first) {
  for (; *first < shape->rank && (shape->dimensions[*first].stride == shape->bytes || shape->dimensions[*first].extent == 1); ++*first)
    shape->bytes *= shape->dimensions[*first].extent;
}

static void touch_shape(const void *caller, uint32_t kind, struct shape *shape, const char *name) {
  long first = 0, count = 1;
  for (long each = 0; each < shape->rank; each++)
    if (shape->dimensions[each].extent <= 0) return;
  join_dimensions(shape, &first);
  for (long each = first; each < shape->rank; each++) count *= shape->dimensions[each].extent;
  for (long element = 0; shape->base && element < count; element++) {
    const char *address = shape->base;
    for (long each = first, rest = element; each < shape->rank; rest /= shape->dimensions[each++].extent)
      address += rest % shape->dimensions[each].extent * shape->dimensions[each].stride;
    touch(caller, kind, address, shape->bytes, name);
  }
}

/* gfortran */

struct gfortran_array {
  const char *base;
  long offset, bytes;
  int version;
  unsigned char rank;
  long span;
  struct { long stride, lower, upper; } dimensions[];
};

static void touch_array(const void *caller, uint32_t kind, const void *descriptor, int only_if_scattered) {
  const struct gfortran_array *array = descriptor;
  if (!array || !array->base || array->rank > MOST_DIMENSIONS) return;
  struct shape shape;
  shape.base = array->base, shape.bytes = array->bytes, shape.rank = array->rank;
  long contiguous = 1, is_scattered = 0;
  for (long each = 0; each < shape.rank; each++) {
    long extent = array->dimensions[each].upper - array->dimensions[each].lower + 1, stride = array->dimensions[each].stride;
    shape.dimensions[each].extent = extent, shape.dimensions[each].stride = stride * array->bytes;
    is_scattered |= stride != contiguous, contiguous *= extent;
  }
  if (is_scattered || !only_if_scattered) touch_shape(caller, kind, &shape, name_of(descriptor));
}

#define reads_array(array) touch_array(caller, READS, array, 0)
#define writes_array(array) touch_array(caller, WRITES, array, 0)
#define reads_if_scattered(array) touch_array(caller, READS, array, 1)

/* The start of `st_parameter_dt`. Of an array of records, only the first is sure to be used. */
struct gfortran_transfer { int flags, unit; word before[8]; const struct gfortran_array *records; word formats[4]; char *text; size_t length; };
enum { HAS_INTERNAL_UNIT = 1 << 14 };

static void touch_internal_unit(const void *caller, uint32_t kind, const void *statement) {
  const struct gfortran_transfer *transfer = statement;
  if (transfer->flags & HAS_INTERNAL_UNIT)
    touch(caller, kind, transfer->text, transfer->records ? transfer->records->bytes : transfer->length, name_of(statement));
}

#define reads_internal_unit(statement) touch_internal_unit(caller, READS, statement)
#define writes_internal_unit(statement) touch_internal_unit(caller, WRITES, statement)

/* flang */

struct box {
  const char *base;
  long bytes;
  int version;
  unsigned char rank;
  struct { long lower, extent, stride; } dimensions[];
};

static void touch_box(const void *caller, uint32_t kind, const void *descriptor) {
  const struct box *box = descriptor;
  if (!box || box->rank > MOST_DIMENSIONS) return;
  struct shape shape;
  shape.base = box->base, shape.bytes = box->bytes, shape.rank = box->rank;
  for (long each = 0; each < shape.rank; each++)
    shape.dimensions[each].extent = box->dimensions[each].extent, shape.dimensions[each].stride = box->dimensions[each].stride;
  touch_shape(caller, kind, &shape, name_of(descriptor));
}

#define reads_box(box) touch_box(caller, READS, box)
#define writes_box(box) touch_box(caller, WRITES, box)
#define writes_or_allocates_box(box) \
  (*(void **)(box) ? (reads(box, sizeof(void *)), writes_box(box)) : writes(box, sizeof(void *)))

/* BLAS */

static char fortran_letter(char letter) { return letter & ~32; }

static char cblas_letter(unsigned option) {
  static const char letters[][4] = {"RC", "NTCN", "UL", "NU", "LR"};
  return option - 101 < 50 && (option - 101) % 10 < 4 ? letters[(option - 101) / 10][(option - 101) % 10] : 0;
}

static void touch_vector(const void *caller, uint32_t kind, const void *base, long bytes, long count, long step) {
  struct shape shape;
  shape.base = base, shape.bytes = bytes, shape.rank = 1;
  shape.dimensions[0].extent = count, shape.dimensions[0].stride = (step < 0 ? -step : step) * bytes;
  touch_shape(caller, kind, &shape, name_of(base));
}

/* `part` is U or L for a triangle, which a unit diagonal is no part of. */
static void touch_matrix(const void *caller, uint32_t kind, const void *base, long bytes, long rows, long columns,
                         long leading, char order, char part, char diagonal) {
  const char *name = name_of(base);
  long by_rows = order == 'R', unit = diagonal == 'U';
  for (long line = 0; line < (by_rows ? rows : columns); line++) {
    long first = part == (by_rows ? 'U' : 'L') ? line + unit : 0;
    long end = part == (by_rows ? 'L' : 'U') ? line + 1 - unit : by_rows ? columns : rows;
    if (first < end) touch(caller, kind, (const char *)base + (line * leading + first) * bytes, (end - first) * bytes, name);
  }
}

#define reads_vector(base, ...) touch_vector(caller, READS, base, sizeof *base, __VA_ARGS__)
#define writes_vector(base, ...) touch_vector(caller, WRITES, base, sizeof *base, __VA_ARGS__)
#define reads_matrix(base, ...) touch_matrix(caller, READS, base, sizeof *base, __VA_ARGS__)
#define writes_matrix(base, ...) touch_matrix(caller, WRITES, base, sizeof *base, __VA_ARGS__)
