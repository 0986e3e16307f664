package weft;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.TreeSet;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.analysis.*;
import org.apache.spark.sql.catalyst.catalog.*;
import org.apache.spark.sql.catalyst.util.StringUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.immutable.Seq;

// Spark's catalogue as a view of the lakehouses' folders. It remembers nothing, so a table that a
// pipeline or a path has just written is there, and what Spark makes is weft's own table.
public class Catalog extends InMemoryCatalog {
    // Members of CatalogTable, by their place in its constructor.
    private static final int IDENTIFIER = 0, TYPE = 1, STORAGE = 2, SCHEMA = 3, PROVIDER = 4;
    private static final HashMap sessions = new HashMap();
    private static SparkSession root;

    private Catalog() {
        super(root.sparkContext().getConf(), new Configuration());
    }

    public static void install(SparkSession session) throws Exception {
        root = session;
        Field delegate = ExternalCatalogWithListener.class.getDeclaredField("delegate");
        delegate.setAccessible(true);
        delegate.set(session.sharedState().externalCatalog(), new Catalog());
    }

    // A notebook and those that it runs give the same key, and so share their temporary views.
    public static synchronized SparkSession openSession(String key) {
        if (sessions.containsKey(key)) {
            return (SparkSession) sessions.get(key);
        }
        SparkSession session = root.newSession();
        sessions.put(key, session);
        String lakehouse = Link.defaultLakehouse();
        if (lakehouse.matches("\\w+")) {
            session.sessionState().catalog().setCurrentDatabase(lakehouse);
        }
        return session;
    }

    // Scala's exceptions are not declared, and Java lets only unchecked ones pass so.
    private static RuntimeException raise(Throwable problem) {
        new scala.util.Failure(problem).get();
        return null;
    }

    private static Seq toSeq(Collection items) {
        return scala.jdk.CollectionConverters$.MODULE$.CollectionHasAsScala(items).asScala().toSeq();
    }

    // A copy of `table`, or with null a new one, in which each member that is not null is replaced.
    private static CatalogTable change(CatalogTable table, Object[] members) {
        try {
            java.lang.reflect.Constructor make = CatalogTable.class.getConstructors()[0];
            Object[] all = java.util.Arrays.copyOf(members, make.getParameterCount());
            for (int i = 0; i < all.length; i++) {
                if (all[i] == null && table != null) {
                    all[i] = table.productElement(i);
                } else if (all[i] == null) {
                    Method usual = CatalogTable.class.getMethod("apply$default$" + (i + 1));
                    all[i] = usual.invoke(null, new Object[0]);
                }
            }
            return (CatalogTable) make.newInstance(all);
        } catch (ReflectiveOperationException problem) {
            throw raise(problem);
        }
    }

    private static TableIdentifier identify(String db, String table) {
        return new TableIdentifier(table, Option.apply(db), Option.apply("spark_catalog"));
    }

    private static CatalogStorageFormat locate(CatalogStorageFormat format, String address) {
        return new CatalogStorageFormat(Option.apply(new Path(address).toUri()),
                                        format.inputFormat(), format.outputFormat(), format.serde(),
                                        format.compressed(), format.properties());
    }

    private static Database open(String db) {
        Database database = new Database(db);
        if (!database.exists()) {
            throw raise(new NoSuchNamespaceException(new String[] {db}));
        }
        return database;
    }

    public boolean databaseExists(String db) {
        return !db.equals("global_temp") && new Database(db).exists();
    }

    public CatalogDatabase getDatabase(String db) {
        return new CatalogDatabase(db, "", new Path(open(db).address).toUri(),
                                   scala.collection.immutable.Map$.MODULE$.empty());
    }

    public void createDatabase(CatalogDatabase definition, boolean ignoreIfExists) {
        Database database = new Database(definition.name());
        if (database.exists() && !ignoreIfExists) {
            throw raise(new NamespaceAlreadyExistsException(new String[] {definition.name()}));
        }
        if (!definition.locationUri().getPath().startsWith(System.getenv("WEFT_SCRATCH"))) {
            Link.ask("warn", "message", "the database '" + definition.name() + "' lies at "
                     + database.address + ", not at its LOCATION");
        }
        database.folder.mkdirs();
    }

    public void dropDatabase(String db, boolean ignoreIfNotExists, boolean cascade) {
        if (ignoreIfNotExists && !databaseExists(db)) {
            return;
        }
        Seq tables = listTables(db);
        if (!cascade && tables.size() > 0) {
            throw raise(new NonEmptyNamespaceException(new String[] {db}));
        }
        for (int i = 0; i < tables.size(); i++) {
            dropTable(db, (String) tables.apply(i), true, false);
        }
        Database database = open(db);
        if (database.folder.delete() && database.schema.isEmpty()) {
            FileUtil.fullyDelete(database.entries().getParentFile());
            database.folder.getParentFile().delete(); // It stays if it holds files.
        }
    }

    public void alterDatabase(CatalogDatabase definition) {
        throw new UnsupportedOperationException("weft does not support ALTER DATABASE");
    }

    public Seq listDatabases() {
        TreeSet names = new TreeSet();
        JsonNode known = Link.ask("database", "name", "default");
        for (Iterator each = known.get("lakehouses").iterator(); each.hasNext();) {
            names.add(((JsonNode) each.next()).asText().toLowerCase());
        }
        File[] folders = new Database("default").folder.listFiles();
        for (int i = 0; folders != null && i < folders.length; i++) {
            String name = folders[i].getName().toLowerCase();
            if (folders[i].isDirectory() && !tableExists("default", name)) {
                names.add(name);
            }
        }
        return toSeq(names);
    }

    public Seq listDatabases(String pattern) {
        return StringUtils.filterPattern(listDatabases(), pattern);
    }

    private static CatalogTable find(String db, String table) {
        Database database = new Database(db);
        File entry = new File(database.entries(), table);
        if (entry.isFile()) {
            try {
                Object kept = SerializationUtils.deserialize(FileUtils.readFileToByteArray(entry));
                return change((CatalogTable) kept, new Object[] {identify(db, table)});
            } catch (IOException problem) {
                throw raise(problem);
            }
        }
        String address = database.tableAddress(table);
        if (!Database.isDelta(Link.resolve(address))) {
            return null;
        }
        Object[] members = new Object[PROVIDER + 1];
        members[IDENTIFIER] = identify(db, table);
        members[TYPE] = CatalogTableType.MANAGED();
        members[STORAGE] = locate(CatalogStorageFormat.empty(), address);
        members[SCHEMA] = new StructType();
        members[PROVIDER] = Option.apply("delta");
        return change(null, members);
    }

    private static File folderOf(CatalogTable table) {
        return new Files().pathToFile(new Path(table.location()));
    }

    private static void keep(CatalogTable table) {
        Database database = open(table.database());
        String name = table.identifier().table();
        boolean isDelta = table.provider().isDefined()
            && ((String) table.provider().get()).equalsIgnoreCase("delta");
        if (isDelta && folderOf(table).equals(Link.resolve(database.tableAddress(name)))) {
            return;
        }
        File draft = new File(database.entries(), "." + java.util.UUID.randomUUID());
        try {
            FileUtils.writeByteArrayToFile(draft, SerializationUtils.serialize(table));
        } catch (IOException problem) {
            throw raise(problem);
        }
        draft.renameTo(new File(database.entries(), name));
    }

    // Delta Lake writes a new table's log first, and only then has it registered. Just there, the
    // log is no sign that the name is taken.
    private static boolean isRegistering() {
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            if (frame.getClassName().contains(".CreateDeltaTableCommand")) {
                return frame.getMethodName().equals("updateCatalog");
            }
        }
        return false;
    }

    public boolean tableExists(String db, String table) {
        return find(db, table) != null && !isRegistering();
    }

    public CatalogTable getTable(String db, String table) {
        CatalogTable found = find(db, table);
        if (found == null) {
            throw raise(new NoSuchTableException(db, table));
        }
        return found;
    }

    public Seq getTablesByName(String db, Seq names) {
        ArrayList tables = new ArrayList();
        for (int i = 0; i < names.size(); i++) {
            tables.add(find(db, (String) names.apply(i)));
        }
        tables.removeAll(java.util.Collections.singleton(null));
        return toSeq(tables);
    }

    public void createTable(CatalogTable table, boolean ignoreIfExists) {
        Database database = open(table.database());
        String name = table.identifier().table();
        if (new File(database.entries(), name).exists()) {
            if (!ignoreIfExists) {
                throw raise(new TableAlreadyExistsException(table.database(), name));
            }
            return;
        }
        if (table.tableType().equals(CatalogTableType.MANAGED())) {
            Object[] members = new Object[STORAGE + 1];
            members[STORAGE] = locate(table.storage(), database.tableAddress(name));
            table = change(table, members);
            folderOf(table).mkdirs();
        }
        keep(table);
    }

    public void alterTable(CatalogTable table) {
        keep(table);
    }

    public void alterTableDataSchema(String db, String table, StructType columns) {
        CatalogTable old = getTable(db, table);
        Object[] members = new Object[SCHEMA + 1];
        for (org.apache.spark.sql.types.StructField field : old.partitionSchema().fields()) {
            columns = columns.add(field);
        }
        members[SCHEMA] = columns;
        keep(change(old, members));
    }

    public void alterTableStats(String db, String table, Option statistics) {}

    public void dropTable(String db, String table, boolean ignoreIfNotExists, boolean purge) {
        CatalogTable found = ignoreIfNotExists ? find(db, table) : getTable(db, table);
        if (found != null && found.tableType().equals(CatalogTableType.MANAGED())) {
            Link.ask("removable", "address", new Path(found.location()).toString());
            FileUtil.fullyDelete(folderOf(found));
        }
        new File(open(db).entries(), table).delete();
    }

    public void renameTable(String db, String oldName, String newName) {
        CatalogTable table = getTable(db, oldName);
        Database database = open(db);
        Object[] members = new Object[STORAGE + 1];
        members[IDENTIFIER] = identify(db, newName);
        if (table.tableType().equals(CatalogTableType.MANAGED())) {
            Link.ask("removable", "address", new Path(table.location()).toString());
            members[STORAGE] = locate(table.storage(), database.tableAddress(newName));
            if (!folderOf(table).renameTo(folderOf(change(table, members)))) {
                throw raise(new TableAlreadyExistsException(db, newName));
            }
        }
        keep(change(table, members));
        new File(database.entries(), oldName).delete();
    }

    public Seq listTables(String db) {
        Database database = open(db);
        TreeSet names = new TreeSet((Collection) database.deltaTables().keySet());
        String[] entries = database.entries().list();
        for (int i = 0; entries != null && i < entries.length; i++) {
            if (!entries[i].startsWith(".")) {
                names.add(entries[i]);
            }
        }
        return toSeq(names);
    }

    public Seq listTables(String db, String pattern) {
        return StringUtils.filterPattern(listTables(db), pattern);
    }

    public Seq listViews(String db, String pattern) {
        Seq names = listTables(db, pattern);
        ArrayList views = new ArrayList();
        for (int i = 0; i < names.size(); i++) {
            if (getTable(db, (String) names.apply(i)).tableType().equals(CatalogTableType.VIEW())) {
                views.add(names.apply(i));
            }
        }
        return toSeq(views);
    }

    public boolean functionExists(String db, String name) {
        return false;
    }

    public Seq listFunctions(String db, String pattern) {
        return toSeq(new ArrayList());
    }

    public void createFunction(String db, CatalogFunction function) {
        throw new UnsupportedOperationException("weft does not support CREATE FUNCTION");
    }
}
