import { Sqlite } from "../../src/store/sqlite.ts";
import { testStore } from "../support/store-contract.ts";

testStore(async () => new Sqlite(":memory:"));
