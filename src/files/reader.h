/*
 * reader.h
 *		One open file as a stream of records, in constant memory.
 */
#ifndef ETL_READER_H
#define ETL_READER_H

#include "core/batch.h"
#include "files/format.h"
#include "files/input.h"

typedef struct Reader
{
	const Format *format;
	const Dialect *dialect; /* of the rows; header_read settles it */
	Input *input;
	Row *origin;   /* for errors: its line is set before one is raised */
	Cursor cursor; /* the lines that are ready and unread */
	char *buffer;
	int capacity;
	int length;
	int64 dropped; /* bytes of text before the buffer */
	bool at_end;   /* the buffer holds the rest of the file */
} Reader;

/* A place ahead of the cursor.  It stays good until the cursor moves. */
typedef struct Lookahead
{
	int bytes;
	int lines;
} Lookahead;

extern Reader *reader_open(const FileEntry *file, const Format *format, bool hashed, Row *origin);
extern bool reader_next(Reader *reader, Record *record, int max_fields);
extern TokenStatus reader_peek(Reader *reader, const Dialect *dialect, Lookahead *place,
							   Record *record, int max_fields);
extern bool reader_peek_line(Reader *reader, Lookahead *place);
extern void reader_advance(Reader *reader, Lookahead place);
extern char *reader_field_text(const Reader *reader, const Field *field);
extern void reader_fill(Reader *reader, int bytes);
extern int reader_lines_at(const Reader *reader, int64 position, int most, const char **text);

/* How many bytes of text lie before the cursor. */
static inline int64
reader_position(const Reader *reader)
{
	return reader->dropped + (reader->cursor.next - reader->buffer);
}

/* As reader_next, but false if it would have to read, so earlier records stay valid. */
static inline bool
reader_next_buffered(Reader *reader, Record *record, int max_fields)
{
	return tokenize_record(reader->dialect, &reader->cursor, record, max_fields) == TOKEN_RECORD;
}

#endif /* ETL_READER_H */
