/* The catalog, with the fixture's folder as its warehouse. */
#include "catalog/catalog.h"
#include "support/delta_fixture.h"

#define FIRST_COMMIT "/_delta_log/00000000000000000000.json"

static Catalog catalog_of(Fixture *fixture)
{
    return (Catalog){&fixture->runtime, fixture->folder};
}

static Status try_find(Fixture *fixture, const char *database, const char *name, CatalogEntry *out)
{
    const Catalog catalog = catalog_of(fixture);
    return catalog_find(&catalog, database, name, &fixture->arena, out, &fixture->error);
}

static CatalogEntry find(Fixture *fixture, const char *database, const char *name)
{
    CatalogEntry entry;
    ASSERT_OK(fixture, try_find(fixture, database, name, &entry));
    return entry;
}

static Status put(Fixture *fixture, const CatalogEntry *entry)
{
    const Catalog catalog = catalog_of(fixture);
    return catalog_put(&catalog, entry, &fixture->arena, &fixture->error);
}

static Status create(Fixture *fixture, const char *database, const char *name, const char *location)
{
    const Catalog catalog = catalog_of(fixture);
    CatalogEntry entry = find(fixture, database, name);
    TRY(catalog_prepare_table(&catalog, &entry, location, &fixture->arena, &fixture->error));
    const char *inside = entry.location + strlen(fixture->folder) + 1;
    put_file(fixture, arena_printf(&fixture->arena, &fixture->error, "%s" FIRST_COMMIT, inside),
             "");
    return put(fixture, &entry);
}

static Status drop(Fixture *fixture, const char *database, const char *name, bool purge)
{
    const Catalog catalog = catalog_of(fixture);
    const CatalogEntry entry = find(fixture, database, name);
    return catalog_drop(&catalog, &entry, purge, &fixture->arena, &fixture->error);
}

static void drop_deletes_only_what_create_made(void **state)
{
    Fixture *fixture = *state;
    ASSERT_OK(fixture, create(fixture, "default", "Managed", NULL));
    ASSERT_OK(fixture, create(fixture, "default", "external", fixture_path(fixture, "else-where")));
    put_file(fixture, "kept" FIRST_COMMIT, "");
    put_file(fixture, "purged" FIRST_COMMIT, "");
    assert_int_equal(find(fixture, "DEFAULT", "MANAGED").kind, ENTRY_MANAGED);
    assert_int_equal(find(fixture, "default", "kept").kind, ENTRY_UNLISTED);

    static const char *const names[] = {"managed", "external", "kept", "purged"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ASSERT_OK(fixture, drop(fixture, "default", names[i], i % 2 == 1));
        assert_int_equal(find(fixture, "default", names[i]).kind, ENTRY_NONE);
    }
    assert_false(has_file(fixture, "managed") || has_file(fixture, "purged"));
    assert_true(has_file(fixture, "else-where" FIRST_COMMIT));

    ASSERT_OK(fixture, create(fixture, "default", "kept", NULL));
    ASSERT_OK(fixture, drop(fixture, "default", "kept", true));
    assert_true(has_file(fixture, "kept" FIRST_COMMIT));
    assert_int_equal(find(fixture, "default", "kept").kind, ENTRY_NONE);

    put_file(fixture, "managed" FIRST_COMMIT, "");
    assert_int_equal(find(fixture, "default", "managed").kind, ENTRY_UNLISTED);
}

static void an_interrupted_drop_is_a_whole_one(void **state)
{
    Fixture *fixture = *state;
    ASSERT_OK(fixture, create(fixture, "default", "t", NULL));
    install_faulty_store(fixture)->fails_removes = true;
    int warnings;
    count_warnings(fixture, &warnings);
    ASSERT_OK(fixture, drop(fixture, "default", "t", false));
    assert_int_equal(warnings, 1);
    assert_int_equal(find(fixture, "default", "t").kind, ENTRY_NONE);
    ASSERT_OK(fixture, create(fixture, "default", "t", NULL));
    assert_string_not_equal(find(fixture, "default", "t").location, fixture_path(fixture, "t"));
}

static void a_folder_of_other_files_is_not_taken(void **state)
{
    Fixture *fixture = *state;
    put_file(fixture, "notes/part-0.parquet", "");
    assert_int_equal(find(fixture, "default", "notes").kind, ENTRY_NONE);
    ASSERT_FAILS(fixture, create(fixture, "default", "notes", NULL),
                 ERROR_DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION);
    put_file(fixture, "unfinished/p=1/part-0" OWN_FILE_SUFFIX, "");
    ASSERT_OK(fixture, create(fixture, "default", "unfinished", NULL));
}

static void names_stay_inside_the_warehouse(void **state)
{
    static const char *const names[] = {"..", "a/b", "", "a.db", "_Catalog", "é"};
    Fixture *fixture = *state;
    put_file(fixture, "a/b" FIRST_COMMIT, "");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(find(fixture, "default", names[i]).kind, ENTRY_NONE);
        ASSERT_FAILS(fixture, create(fixture, "default", names[i], NULL),
                     ERROR_INVALID_SCHEMA_OR_RELATION_NAME);
        CatalogEntry database = find(fixture, names[i], NULL);
        database.kind = ENTRY_DATABASE;
        ASSERT_FAILS(fixture, put(fixture, &database), ERROR_INVALID_SCHEMA_OR_RELATION_NAME);
    }
}

static void a_bad_entry_is_refused(void **state)
{
    static const char *const entries[] = {
        "{'formatVersion':1,'kind':'managed','folder':'..'}",
        "{'formatVersion':3,'kind':'free'}",
        "{'formatVersion':1,'kind':'database'}",
        "{'formatVersion':1,'kind':'view'}",
        "{'formatVersion':1,",
    };
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        put_file(fixture, "_catalog/default/t/00000000000000000000.json", entries[i]);
        CatalogEntry entry;
        ASSERT_FAILS(fixture, try_find(fixture, "default", "t", &entry),
                     ERROR_INVALID_CATALOG_ENTRY);
    }
}

static void of_two_changes_to_a_name_one_wins(void **state)
{
    Fixture *fixture = *state;
    CatalogEntry view = find(fixture, "default", "v");
    view.kind = ENTRY_VIEW;
    view.sql = "SELECT \"a\\b\"\n";
    view.sql_database = "other";
    view.columns = (NameList){(const char *[]){"x y"}, 1};
    ASSERT_OK(fixture, put(fixture, &view));
    ASSERT_FAILS(fixture, put(fixture, &view), ERROR_CONCURRENT_CATALOG_CHANGE);
    const CatalogEntry stored = find(fixture, "default", "v");
    assert_string_equal(stored.sql, view.sql);
    assert_string_equal(stored.sql_database, "other");
    assert_string_equal(stored.columns.items[0], "x y");
}

static void databases_hold_tables(void **state)
{
    Fixture *fixture = *state;
    const Catalog catalog = catalog_of(fixture);
    ASSERT_FAILS(fixture, create(fixture, "sales", "orders", NULL), ERROR_SCHEMA_NOT_FOUND);
    CatalogEntry entry = find(fixture, "Sales", NULL);
    entry.kind = ENTRY_DATABASE;
    ASSERT_OK(fixture, put(fixture, &entry));
    ASSERT_OK(fixture, create(fixture, "sales", "orders", NULL));
    assert_true(has_file(fixture, "sales.db/orders" FIRST_COMMIT));
    put_file(fixture, "spark.db/t" FIRST_COMMIT, "");

    EntryList list;
    ASSERT_OK(fixture, catalog_list(&catalog, NULL, &fixture->arena, &list, &fixture->error));
    assert_int_equal(list.count, 3);
    assert_string_equal(list.items[2].database, "spark");
    ASSERT_FAILS(
        fixture,
        catalog_require(&catalog, "sales", "ordres", &fixture->arena, &entry, &fixture->error),
        ERROR_TABLE_OR_VIEW_NOT_FOUND);
    assert_non_null(strstr(fixture->error.hint, "orders"));

    ASSERT_FAILS(fixture, drop(fixture, "sales", NULL, false), ERROR_SCHEMA_NOT_EMPTY);
    ASSERT_OK(fixture, drop(fixture, "sales", "orders", false));
    ASSERT_OK(fixture, drop(fixture, "sales", NULL, false));
    assert_int_equal(find(fixture, "sales", NULL).kind, ENTRY_NONE);
    assert_false(has_file(fixture, "sales.db"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(drop_deletes_only_what_create_made),
        FIXTURE_TEST(an_interrupted_drop_is_a_whole_one),
        FIXTURE_TEST(a_folder_of_other_files_is_not_taken),
        FIXTURE_TEST(names_stay_inside_the_warehouse),
        FIXTURE_TEST(a_bad_entry_is_refused),
        FIXTURE_TEST(of_two_changes_to_a_name_one_wins),
        FIXTURE_TEST(databases_hold_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
