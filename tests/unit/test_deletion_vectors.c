#include "support/fixture.h"

#include "delta/deletion_vector.h"

/* The examples of PROTOCOL.md. */
static void descriptors_are_read_as_the_protocol_shows(void **state)
{
    Fixture *fixture = *state;
    const DeletionVector stored = {text_of("u"), text_of("ab^-aqEH.-t@S}K{vb[*k^"), 4, 40, 6};
    const char *path;
    ASSERT_OK(fixture, deletion_vector_path(fixture->runtime.store, &stored, "/t", &fixture->arena,
                                            &path, &fixture->error));
    assert_string_equal(path, "/t/ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin");

    /* A checkpoint may give one of NULLs. */
    ASSERT_FAILS(fixture,
                 deletion_vector_path(fixture->runtime.store, &(DeletionVector){{0}}, "/t",
                                      &fixture->arena, &path, &fixture->error),
                 ERROR_DELTA_DELETION_VECTOR_INVALID);

    const DeletionVector in_log = {
        text_of("i"), text_of("wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"), ABSENT, 40, 6};
    const RowSet *rows =
        deletion_vector_read(NULL, &in_log, "/t", 30, &fixture->arena, &fixture->error);
    assert_non_null(rows);
    static const uint64_t expected[] = {3, 4, 7, 11, 18, 29, 30};
    for (uint64_t i = 0, row = 0; i < COUNT_OF(expected); i++, row++) {
        row = row_set_next(rows, row);
        assert_int_equal(row, expected[i]);
    }
    assert_null(deletion_vector_read(NULL, &in_log, "/t", 29, &fixture->arena, &fixture->error));
    assert_int_equal(fixture->error.error_class, ERROR_DELTA_DELETION_VECTOR_INVALID);

    RowSet *selection = row_set_create(10, &fixture->arena, &fixture->error);
    assert_non_null(selection);
    selection->ignores_strays = true;
    assert_int_equal(
        deletion_vector_fill(NULL, &in_log, "/t", &fixture->arena, selection, &fixture->error),
        STATUS_OK);
    assert_int_equal(selection->words[0], 1 << 3 | 1 << 4 | 1 << 7);
}

/* By the RoaringFormatSpec: one container, with the runs 5-7 and 100-100, and so no offsets. */
static void run_containers_are_read(void **state)
{
    Fixture *fixture = *state;
    static const uint8_t bytes[] = {0xd1, 0xd3, 0x39, 0x64, 1,    0,    0, 0,   0, 0, 0, 0,
                                    0,    0,    0,    0,    0x3b, 0x30, 0, 0,   1, 1, 0, 3,
                                    0,    2,    0,    5,    0,    2,    0, 100, 0, 0, 0};
    RowSet *rows = row_set_create(70000, &fixture->arena, &fixture->error);
    assert_true(row_set_parse((Text){(const char *)bytes, sizeof bytes}, rows));
    assert_int_equal(rows->count, 4);
    assert_int_equal(row_set_next(rows, 0), 65536 + 5);
    assert_int_equal(row_set_next(rows, 65536 + 8), 65536 + 100);
}

static RowSet *random_rows(Fixture *fixture, uint64_t *seed)
{
    RowSet *rows = row_set_create(1 + next_random(seed) % 200000, &fixture->arena, &fixture->error);
    const uint64_t one_in = UINT64_C(1) << (next_random(seed) % 9 * 2);
    for (uint64_t row = 0; row < rows->row_count; row++) {
        if (next_random(seed) % one_in == 0) row_set_add(rows, row);
    }
    return rows;
}

static void stored_vectors_come_back_and_damage_is_noticed(void **state)
{
    Fixture *fixture = *state;
    Arena *arena = &fixture->arena;
    Error *error = &fixture->error;
    Store *store = fixture->runtime.store;
    for (uint64_t round = 0, seed = 7; round < 20; round++) {
        VectorFile file;
        ASSERT_OK(fixture, vector_file_begin(arena, &file, error));
        vector_file_add(&file, random_rows(fixture, &seed));
        const RowSet *rows = random_rows(fixture, &seed);
        const DeletionVector vector = vector_file_add(&file, rows);
        const char *path;
        ASSERT_OK(fixture, deletion_vector_path(fixture->runtime.store, &vector, fixture->folder,
                                                arena, &path, error));
        ASSERT_OK(fixture,
                  store_put(store, path, PUT_REPLACE, buffer_text(file.content), arena, error));
        const RowSet *read =
            deletion_vector_read(store, &vector, fixture->folder, rows->row_count, arena, error);
        assert_non_null(read);
        assert_memory_equal(read->words, rows->words, (rows->row_count + 7) / 8);

        char *bytes = file.content->data + vector.offset;
        bytes[next_random(&seed) % (uint64_t)MIN(vector.size + 8, 40)] ^=
            (char)(1 << next_random(&seed) % 7);
        ASSERT_OK(fixture,
                  store_put(store, path, PUT_REPLACE, buffer_text(file.content), arena, error));
        assert_null(
            deletion_vector_read(store, &vector, fixture->folder, rows->row_count, arena, error));

        /* Without the checksum's help, a cut bitmap is refused too. */
        const Text cut = {bytes + 4, next_random(&seed) % (uint64_t)vector.size};
        assert_false(row_set_parse(cut, row_set_create(rows->row_count, arena, error)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(descriptors_are_read_as_the_protocol_shows),
        FIXTURE_TEST(run_containers_are_read),
        FIXTURE_TEST(stored_vectors_come_back_and_damage_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
