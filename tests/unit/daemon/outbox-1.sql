-- An outbox as format 1 has it. Every later version must open it, so it is never edited.
PRAGMA application_id = 1129337423;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE letters (
        id INTEGER PRIMARY KEY AUTOINCREMENT, route TEXT NOT NULL, key TEXT NOT NULL, body BLOB NOT NULL,
        gathered INTEGER NOT NULL, due INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'waiting',
        attempts INTEGER NOT NULL DEFAULT 0, error TEXT, ended INTEGER, entry INTEGER
    );
INSERT INTO "letters" VALUES(2,'webhook','ac61c1397dbe25d0',CAST('{"at":1800000600000,"cluster":"CLUSTER-UID","delivery":"2f273759567a2f117a35267226dda437","episodes":[["7f2dfeb04ccb",1]],"event":"opened","joined":false,"key":"ac61c1397dbe25d0","name":"prod","seq":6,"severity":"medium","state":"open"}' AS BLOB),0,1800000600000,'waiting',1,'the receiver answered 503. See its log.',NULL,NULL);
CREATE TABLE routes (name TEXT PRIMARY KEY, since INTEGER NOT NULL, trouble BLOB);
INSERT INTO "routes" VALUES('webhook',1800000000000,CAST('{"told":{"config":{"at":1800000300000,"delivery":"0600755a021070da65d22286c4bab66c","event":"opened","problems":{"config":"the old config stays in force: a key is unknown."},"topic":"config"}},"waiting":[]}' AS BLOB));
CREATE TABLE tickets (cluster TEXT, route TEXT, key TEXT, body BLOB NOT NULL, PRIMARY KEY (cluster, route, key));
INSERT INTO "tickets" VALUES('CLUSTER-UID','webhook','28c9bdaebfaae676',CAST('{"causes":["fe56d3ea42f7ccd2"],"gists":["aad9cd4ed5053c2a"],"key":"28c9bdaebfaae676","matters":["6290be8d3493bf7c"],"members":[["e30b872b8d3e",1]],"severity":"medium","state":"open","summarised":false}' AS BLOB));
INSERT INTO "tickets" VALUES('CLUSTER-UID','webhook','ac61c1397dbe25d0',CAST('{"causes":["69fe848937f0991e"],"gists":["acb3f683fd355344"],"key":"ac61c1397dbe25d0","matters":["18df973612df0dbe"],"members":[["7f2dfeb04ccb",1]],"severity":"medium","state":"open","summarised":false}' AS BLOB));
CREATE INDEX letters_by_state ON letters (state, route, key);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('letters',2);
COMMIT;
