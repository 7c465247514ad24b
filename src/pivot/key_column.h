/*
 * key_column.h
 *		Hashing and comparing the values of one column of a key table.
 *
 * Bits are compared wherever that is the same as the type's own equality.
 * Other types are hashed and compared by their default operator class.
 */
#ifndef ETL_KEY_COLUMN_H
#define ETL_KEY_COLUMN_H

#include "miscadmin.h"

#include "compat.h"
#include "pivot/key_table.h"

/* 2^32 and 2^64 over the golden ratio: odd, so multiplying by them loses nothing. */
#define SPREAD_32 0x9e3779b9U
#define SPREAD_64 UINT64CONST(0x9e3779b97f4a7c15)

typedef enum Comparing
{
	COMPARE_WORD,
	COMPARE_BYTES,
	COMPARE_BY_FUNCTION
} Comparing;

typedef enum Layout
{
	LAYOUT_NARROW,	/* one word of at most 32 bits, which its hash identifies */
	LAYOUT_WORD,	/* one wider word */
	LAYOUT_VARLENA, /* one string of bytes */
	LAYOUT_GENERAL
} Layout;

typedef struct KeyColumn
{
	Comparing comparing;
	int16 length;
	bool by_value;
	uint64 mask; /* a short Datum's upper bits depend on who made it */
	Oid collation;
	FmgrInfo *hash; /* NULL if the type only sorts */
	FmgrInfo *equal;
} KeyColumn;

/* Most strings that are keys are short enough to compare as two words. */
typedef struct Digest
{
	uint64 front;
	uint64 back; /* its lowest byte is the length */
} Digest;

#define MAX_DIGEST_BYTES   15
#define DIGEST_LENGTH_MASK ((uint64) 0xff)

extern void key_column_prepare(KeyColumn *key, const Column *column, KeyEquality equality);

static inline uint64
mix(uint64 state, uint64 word)
{
	uint128 product = (uint128) (state ^ word) * SPREAD_64;

	return (uint64) product ^ (uint64) (product >> 64);
}

static inline uint64
load_word(const char *bytes)
{
	uint64 word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* Fewer than eight bytes as a word; with their count, it identifies them. */
static inline uint64
load_short(const char *bytes, Size length)
{
	uint32 head;
	uint32 tail;

	if (length < sizeof(uint32))
		return length == 0 ? 0
						   : (uint8) bytes[0] << 16 | (uint8) bytes[length / 2] << 8 |
								 (uint8) bytes[length - 1];
	memcpy(&head, bytes, sizeof(head));
	memcpy(&tail, bytes + length - sizeof(tail), sizeof(tail));
	return (uint64) head << 32 | tail;
}

static inline uint32
hash_of_word(uint64 word)
{
	return mix(SPREAD_32, word) >> 32;
}

/* Up to MAX_DIGEST_BYTES, it holds every byte; beyond, a hash stands in for the front. */
static inline Digest
digest_of(const char *bytes, Size length)
{
	Digest digest;

	if (length < sizeof(uint64))
		return (Digest){load_short(bytes, length), length};
	digest.front = load_word(bytes);
	for (Size i = sizeof(uint64); i + sizeof(uint64) <= length; i += sizeof(uint64))
		digest.front = mix(digest.front * SPREAD_64, load_word(bytes + i));
	digest.back = load_word(bytes + length - sizeof(uint64));
#ifdef WORDS_BIGENDIAN
	digest.back <<= BITS_PER_BYTE;
#endif
	digest.back = (digest.back & ~DIGEST_LENGTH_MASK) | Min(length, DIGEST_LENGTH_MASK);
	return digest;
}

static inline uint32
hash_of_digest(Digest digest)
{
	return hash_of_word(digest.front + digest.back * SPREAD_32);
}

static pg_attribute_always_inline const char *
bytes_of(Datum value, int length, Size *size)
{
	const char *pointer = DatumGetPointer(value);

	if (length != -1)
	{
		*size = att_addlength_pointer(0, length, pointer);
		return pointer;
	}
	if (unlikely(VARATT_IS_EXTERNAL(pointer) || VARATT_IS_COMPRESSED(pointer)))
	{
		CHECK_FOR_INTERRUPTS();
		pointer = (const char *) PG_DETOAST_DATUM_PACKED(value);
	}
	*size = VARSIZE_ANY_EXHDR(pointer);
	return VARDATA_ANY(pointer);
}

/* No string has the digest of NULL. */
static inline Digest
digest_of_key(const Row *row, int column)
{
	const char *bytes;
	Size size;

	if (unlikely(row->nulls[column]))
		return (Digest){1, 0};
	bytes = bytes_of(row->values[column], -1, &size);
	return digest_of(bytes, size);
}

/* Given a constant layout, these two compile to just that layout's case. */
static pg_attribute_always_inline uint32
hash_of_value(const KeyColumn *column, Layout layout, Datum value)
{
	const char *bytes;
	Size size;

	if (layout == LAYOUT_NARROW)
		return (uint32) (value & column->mask) * SPREAD_32;
	if (layout == LAYOUT_WORD || (layout == LAYOUT_GENERAL && column->comparing == COMPARE_WORD))
		return hash_of_word(value & column->mask);
	if (layout == LAYOUT_GENERAL && column->comparing == COMPARE_BY_FUNCTION)
	{
		CHECK_FOR_INTERRUPTS();
		return column->hash == NULL
				   ? 0
				   : DatumGetUInt32(FunctionCall1Coll(column->hash, column->collation, value));
	}
	bytes = bytes_of(value, layout == LAYOUT_VARLENA ? -1 : column->length, &size);
	return hash_of_digest(digest_of(bytes, size));
}

static pg_attribute_always_inline bool
values_equal(const KeyColumn *column, Layout layout, Datum a, Datum b)
{
	int length = layout == LAYOUT_VARLENA ? -1 : column->length;
	const char *a_bytes;
	const char *b_bytes;
	Size a_size;
	Size b_size;

	if (layout != LAYOUT_VARLENA && column->comparing == COMPARE_WORD)
		return ((a ^ b) & column->mask) == 0;
	if (layout == LAYOUT_GENERAL && column->comparing == COMPARE_BY_FUNCTION)
	{
		CHECK_FOR_INTERRUPTS();
		return DatumGetBool(FunctionCall2Coll(column->equal, column->collation, a, b));
	}
	a_bytes = bytes_of(a, length, &a_size);
	b_bytes = bytes_of(b, length, &b_size);
	return a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0;
}

#endif /* ETL_KEY_COLUMN_H */
