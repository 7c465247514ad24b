/*
 * reader.c
 *		One open file as a stream of records, in constant memory.
 *
 * The tokenizer is shown whole lines only, and never those that may yet turn
 * out to be the footer.  Reading more moves the buffer, which invalidates all
 * records given out before.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "files/reader.h"

/* This bounds the memory that an unclosed quote can take. */
#define MAX_RECORD_MB	 64
#define MAX_RECORD_BYTES (MAX_RECORD_MB * 1024 * 1024)

/* The reader and its file last until the current memory context is reset. */
Reader *
reader_open(const FileEntry *file, const Format *format, bool hashed, Row *origin)
{
	Reader *reader = palloc0(sizeof(Reader));

	origin->file = file->path;
	origin->line = 0;
	reader->format = format;
	reader->origin = origin;
	reader->input = input_open(file, format->encoding, hashed);
	reader->buffer = palloc(1);
	reader->cursor = (Cursor){reader->buffer, reader->buffer, 1};
	return reader;
}

static const char *
line_start(const char *first, const char *p)
{
	while (p > first && !is_line_end(p[-1]))
		p--;
	return p;
}

/* Where the footer begins, if the file ends at p.  Empty rows below it do not count. */
static const char *
footer_start(const char *first, const char *p, int lines)
{
	while (p > first && strchr(" \r\n" USUAL_DELIMITERS, p[-1]) != NULL)
		p--;
	p = line_start(first, p);
	while (--lines > 0 && p > first)
		p = line_start(first, p - (p - first > 1 && p[-2] == '\r' && p[-1] == '\n' ? 2 : 1));
	return p;
}

static void
show_whole_lines(Reader *reader)
{
	const char *first = reader->buffer;
	const char *end = first + reader->length;

	/* An LF may follow. */
	if (!reader->at_end && end > first && end[-1] == '\r')
		end--;
	end = line_start(first, end);
	if (reader->format->skip_footer > 0)
		end = footer_start(first, end, reader->format->skip_footer);
	reader->cursor.next = first;
	reader->cursor.end = end;
}

static COMPAT_NORETURN void
refuse_bytes(Reader *reader)
{
	const char *end = line_start(reader->buffer, reader->buffer + reader->length);
	Cursor cursor = {reader->buffer, end, reader->cursor.line};

	while (cursor.next < cursor.end)
		tokenize_skip_line(&cursor);
	reader->origin->line = cursor.line;
	ereport(
		ERROR,
		(errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
		 errmsg("invalid byte sequence for encoding \"%s\"", reader->format->encoding),
		 GetDatabaseEncoding() == PG_UTF8
			 ? 0
			 : errdetail("Or it is a character that the database's encoding, %s, lacks.",
						 GetDatabaseEncodingName()),
		 errhint("Name the file's encoding, as in etl.csv(encoding => 'WIN1252') or 'UTF16'.")));
}

/*
 * Drop what has been read and add more; false at the end of the file or at the
 * limit.  The unread text at least doubles, so that scanning a long record
 * again after each call takes linear time in all.
 */
static bool
read_more(Reader *reader)
{
	int unread = reader->buffer + reader->length - reader->cursor.next;
	int goal = Min(2 * unread, MAX_RECORD_BYTES);
	int needed = goal + INPUT_CHUNK_BYTES + TOKENIZER_SLACK;

	if (reader->at_end || unread > MAX_RECORD_BYTES)
		return false;
	reader->dropped = reader_position(reader);
	memmove(reader->buffer, reader->cursor.next, unread);
	reader->length = unread;
	if (reader->capacity < needed)
	{
		reader->capacity = needed + INPUT_CHUNK_BYTES / 4;
		reader->buffer = repalloc(reader->buffer, reader->capacity);
	}
	while (reader->length <= goal && !reader->at_end)
	{
		int length = input_read(reader->input, reader->buffer + reader->length);

		if (length == INPUT_INVALID)
			refuse_bytes(reader);
		reader->length += length;
		reader->at_end = length == 0;
	}
	if (reader->at_end && reader->length > 0 && !is_line_end(reader->buffer[reader->length - 1]))
		reader->buffer[reader->length++] = '\n';
	memset(reader->buffer + reader->length, 0, TOKENIZER_SLACK);
	show_whole_lines(reader);
	return true;
}

/* Read on until that many bytes lie ahead of the cursor, or the rest of the file does. */
void
reader_fill(Reader *reader, int bytes)
{
	while (reader->buffer + reader->length - reader->cursor.next < bytes && read_more(reader))
		continue;
}

/*
 * The length of the text from a position ahead of the cursor to the last line
 * end within "most" bytes.  It is 0 if there is none, or if more may yet come.
 */
int
reader_lines_at(const Reader *reader, int64 position, int most, const char **text)
{
	int64 available = reader->dropped + (reader->cursor.end - reader->buffer) - position;
	const char *end;

	if (available <= (reader->at_end ? 0 : most))
		return 0;
	*text = reader->cursor.end - available;
	end = *text + Min(available, most);
	if (available > most && end[-1] == '\r' && end[0] == '\n')
		end--;
	return (int) (line_start(*text, end) - *text);
}

static Cursor
cursor_at(const Reader *reader, Lookahead place)
{
	const Cursor *cursor = &reader->cursor;

	return (Cursor){cursor->next + place.bytes, cursor->end, cursor->line + place.lines};
}

static Lookahead
place_of(const Reader *reader, Cursor cursor)
{
	return (Lookahead){cursor.next - reader->cursor.next, cursor.line - reader->cursor.line};
}

/* Tokenize the record at *place, and move *place past it if there is one. */
TokenStatus
reader_peek(Reader *reader, const Dialect *dialect, Lookahead *place, Record *record,
			int max_fields)
{
	TokenStatus status;
	Cursor cursor;

	do
	{
		CHECK_FOR_INTERRUPTS();
		cursor = cursor_at(reader, *place);
		status = tokenize_record(dialect, &cursor, record, max_fields);
	} while ((status == TOKEN_END || status == TOKEN_OPEN_QUOTE) && read_more(reader));

	if (status == TOKEN_RECORD)
		*place = place_of(reader, cursor);
	else if (status == TOKEN_END && !reader->at_end)
	{
		reader->origin->line = reader->cursor.line + place->lines;
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				 errmsg("a record is longer than the limit of %d MB", MAX_RECORD_MB),
				 errdetail("The lines above a header, and those of a footer, count as one.")));
	}
	return status;
}

/* Move *place past one line, whatever quotes it holds.  False at the end. */
bool
reader_peek_line(Reader *reader, Lookahead *place)
{
	static const Dialect lines = {.delimiter = "\n", .delimiter_length = 1};
	Record record;

	return reader_peek(reader, &lines, place, &record, 0) == TOKEN_RECORD;
}

void
reader_advance(Reader *reader, Lookahead place)
{
	reader->cursor = cursor_at(reader, place);
}

char *
reader_field_text(const Reader *reader, const Field *field)
{
	char *text = palloc(field->length + 1);

	text[field_copy(field, reader->format->quote, text)] = '\0';
	return text;
}

/* Read the next record; false at the end of the file. */
bool
reader_next(Reader *reader, Record *record, int max_fields)
{
	Lookahead place = {0};
	TokenStatus status = reader_peek(reader, reader->dialect, &place, record, max_fields);

	reader_advance(reader, place);
	if (status == TOKEN_RECORD || status == TOKEN_END)
		return status == TOKEN_RECORD;

	/* No reject can mend this: the rows after it may be part of the field. */
	reader->origin->line = record->line;
	ereport(ERROR,
			(errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			 errmsg("the quote that opens field %d is not closed",
					status == TOKEN_STRAY_QUOTE ? record->misquoted + 1 : record->nfields),
			 status == TOKEN_STRAY_QUOTE
				 ? errdetail("The record runs over several lines, and text follows the next quote.")
			 : reader->at_end ? errdetail("The file ends first.")
							  : errdetail("A record can have at most %d MB.", MAX_RECORD_MB),
			 errhint("Mend the file. If its quotes are plain text, use etl.csv(quote => '').")));
}
