// Ordinary work for zlib, bzip2, xz, Expat, SQLite and libpng, whose depths the benchmark measures.
#include <bzlib.h>
#include <expat.h>
#include <lzma.h>
#include <math.h>
#include <png.h>
#include <regex.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <zlib.h>

static char text[600], packed[4000], back[4000];

int main(void) {
  for (int at = 0; at < 500;) at += sprintf(text + at, "%d %g ", at % 7, tgamma(at % 9 + 1.5) + sin(at * 1e22));
  for (int level = 0; level < 10; level += 3) {
    uLongf size = sizeof packed, again = sizeof back;
    compress2((Bytef *)packed, &size, (Bytef *)text, 500, level);
    uncompress((Bytef *)back, &again, (Bytef *)packed, size);
  }
  gzFile file = gzopen("text.gz", "w");
  gzprintf(file, "%s %f", text, 1e300), gzclose(file);
  file = gzopen("text.gz", "r");
  gzgets(file, back, 100), gzseek(file, 300, SEEK_SET), gzread(file, back, 900), gzclose(file);

  unsigned size = sizeof packed, again = sizeof back;
  BZ2_bzBuffToBuffCompress(packed, &size, text, 200, 1, 2, 0);
  BZ2_bzBuffToBuffDecompress(back, &again, packed, size, 0, 0);

  size_t written = 0, read = 0, unpacked = 0;
  uint64_t memory = -1;
  lzma_easy_buffer_encode(0, LZMA_CHECK_SHA256, 0, (void *)text, 200, (void *)packed, &written, sizeof packed);
  if (lzma_stream_buffer_decode(&memory, 0, 0, (void *)packed, &read, written, (void *)back, &unpacked, 900)) return 1;

  const char *xml = "<?xml version='1.0'?><!DOCTYPE a [<!ENTITY e 'x'><!ELEMENT a (b|c)*>]><a xmlns='u'><b k='&e;'/></a>";
  XML_Parser parser = XML_ParserCreateNS(0, ' ');
  XML_Parse(parser, xml, strlen(xml), 1), XML_ParserFree(parser);

  sqlite3 *database;
  sqlite3_open(":memory:", &database);
  sqlite3_exec(database, "create table t(a, b); insert into t values (1, 'x'), (2.5, 'y');"
               "select upper(b), sum(a) from t group by b order by 2", 0, 0, 0);
  sqlite3_close(database);

  png_image image = {.version = PNG_IMAGE_VERSION, .width = 8, .height = 8, .format = PNG_FORMAT_RGB};
  png_alloc_size_t bytes = sizeof packed;
  png_image_write_to_memory(&image, packed, &bytes, 0, text, 0, 0);
  png_image_begin_read_from_memory(&image, packed, bytes), png_image_finish_read(&image, 0, back, 0, 0);

  regex_t pattern;
  regcomp(&pattern, "([0-9]+ )*x?", REG_EXTENDED), regexec(&pattern, "1 22 x", 0, 0, 0), regfree(&pattern);
  strftime(back, sizeof back, "%c", localtime(&(time_t){0}));
}
