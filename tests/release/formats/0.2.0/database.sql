BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0019');
CREATE TABLE announcements (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	text TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_announcements PRIMARY KEY (id), 
	CONSTRAINT fk_announcements_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id)
);
INSERT INTO "announcements" VALUES(1,1,'Good luck.','2027-01-01 23:20:40.761928');
CREATE TABLE attempts (
	id INTEGER NOT NULL, 
	subject TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_attempts PRIMARY KEY (id)
);
INSERT INTO "attempts" VALUES(1,'a987e6296a82afacc76d7345ba96e6a71cd29a9fed2e60a614ce57d3f9003d8c','2027-01-01 23:20:21.400889');
INSERT INTO "attempts" VALUES(2,'a987e6296a82afacc76d7345ba96e6a71cd29a9fed2e60a614ce57d3f9003d8c','2027-01-01 23:20:22.117613');
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	user_id INTEGER, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_audit PRIMARY KEY (id), 
	CONSTRAINT fk_audit_user_id FOREIGN KEY(user_id) REFERENCES users (id)
);
INSERT INTO "audit" VALUES(1,NULL,'add user','operator, as admin','2027-01-01 23:20:21.113708');
INSERT INTO "audit" VALUES(2,1,'change role','chair, from contestant to organizer','2027-01-01 23:20:22.987325');
INSERT INTO "audit" VALUES(3,2,'push','unit_rows, version 1','2027-01-01 23:20:23.363507');
INSERT INTO "audit" VALUES(4,2,'create contest','cup','2027-01-01 23:20:40.567817');
INSERT INTO "audit" VALUES(5,2,'replace roster','cup: 1 people','2027-01-01 23:20:40.724026');
INSERT INTO "audit" VALUES(6,2,'announce','1 in cup','2027-01-01 23:20:40.766741');
INSERT INTO "audit" VALUES(7,2,'change contest','cup: ends_at from null to 2027-01-01 23:21:13 UTC','2027-01-01 23:21:11.496465');
INSERT INTO "audit" VALUES(8,2,'measure leaders','cup','2027-01-01 23:21:14.694714');
INSERT INTO "audit" VALUES(9,2,'finalize','cup','2027-01-01 23:21:29.393171');
CREATE TABLE batch_tallies (
	id INTEGER NOT NULL, 
	batch_id INTEGER NOT NULL, 
	ending TEXT NOT NULL, 
	speedup DOUBLE NOT NULL, 
	count INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_batch_tallies PRIMARY KEY (id), 
	CONSTRAINT uq_batch_tallies_batch_id_ending_speedup UNIQUE (batch_id, ending, speedup), 
	CONSTRAINT fk_batch_tallies_batch_id FOREIGN KEY(batch_id) REFERENCES batches (id)
);
INSERT INTO "batch_tallies" VALUES(1,1,'accepted',0.0,1,'2027-01-01 23:20:57.071597');
CREATE TABLE batches (
	id INTEGER NOT NULL, 
	public_id TEXT NOT NULL, 
	user_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	created_at DATETIME NOT NULL, total INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_batches PRIMARY KEY (id), 
	CONSTRAINT uq_batches_public_id UNIQUE (public_id), 
	CONSTRAINT uq_batches_user_id_key UNIQUE (user_id, "key"), 
	CONSTRAINT fk_batches_user_id FOREIGN KEY(user_id) REFERENCES users (id)
);
INSERT INTO "batches" VALUES(1,'4ddee785f24daadb',3,'key','2027-01-01 23:20:51.815595',1);
CREATE TABLE bests (
	id INTEGER NOT NULL, 
	problem_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	device_kind VARCHAR(32) NOT NULL, 
	device_name TEXT NOT NULL, 
	user_id INTEGER NOT NULL, 
	submission_id INTEGER NOT NULL, 
	time_us DOUBLE NOT NULL, 
	baseline_us DOUBLE NOT NULL, 
	created_at DATETIME NOT NULL, margin_us DOUBLE DEFAULT '0' NOT NULL, clock_version INTEGER DEFAULT '1' NOT NULL, language VARCHAR(32), roofline_share DOUBLE, compiled_us DOUBLE, 
	CONSTRAINT pk_bests PRIMARY KEY (id), 
	CONSTRAINT uq_bests_problem_id_digest_device_name_user_id UNIQUE (problem_id, digest, device_name, user_id), 
	CONSTRAINT fk_bests_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id), 
	CONSTRAINT fk_bests_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_bests_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id)
);
INSERT INTO "bests" VALUES(1,30,'2c5397eaa1d18cd2','cpu','AMD EPYC (2 cores)',3,1,5.77570099999999638385e+03,5.99351124999999865412e+03,'2027-01-01 23:21:10.829082',5.19813089999999647242e+03,2,'pytorch',8.46279173507993448533e-02,NULL);
CREATE TABLE cli_logins (
	id INTEGER NOT NULL, 
	user_id INTEGER, 
	digest TEXT NOT NULL, 
	code TEXT NOT NULL, 
	label TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_cli_logins PRIMARY KEY (id), 
	CONSTRAINT fk_cli_logins_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	CONSTRAINT uq_cli_logins_code UNIQUE (code), 
	CONSTRAINT uq_cli_logins_digest UNIQUE (digest)
);
CREATE TABLE confirmations (
	id INTEGER NOT NULL, 
	state VARCHAR(32) NOT NULL, 
	rejudge_id INTEGER, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_confirmations PRIMARY KEY (id), 
	CONSTRAINT fk_confirmations_rejudge_id FOREIGN KEY(rejudge_id) REFERENCES rejudges (id)
);
INSERT INTO "confirmations" VALUES(1,'confirmed',NULL,'2027-01-01 23:20:46.174074');
CREATE TABLE contest_problems (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	problem_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, allows_practice BOOLEAN DEFAULT 1 NOT NULL, ends_at DATETIME, worth JSON DEFAULT '{}' NOT NULL, 
	CONSTRAINT pk_contest_problems PRIMARY KEY (id), 
	CONSTRAINT uq_contest_problems_problem_id_contest_id UNIQUE (problem_id, contest_id), 
	CONSTRAINT fk_contest_problems_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id), 
	CONSTRAINT fk_contest_problems_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id)
);
INSERT INTO "contest_problems" VALUES(1,1,30,0,'2027-01-01 23:20:39.933163',1,NULL,'{"weight": 2.0, "points": 60.0, "thresholds": [{"speedup": 0.1, "points": 100.0}]}');
CREATE TABLE contests (
	id INTEGER NOT NULL, 
	slug TEXT NOT NULL, 
	title TEXT NOT NULL, 
	description TEXT NOT NULL, 
	device TEXT, 
	invitation TEXT NOT NULL, 
	starts_at DATETIME NOT NULL, 
	ends_at DATETIME NOT NULL, 
	freezes_at DATETIME, 
	hides_problems BOOLEAN NOT NULL, 
	by_invitation BOOLEAN NOT NULL, 
	releases_sources BOOLEAN NOT NULL, 
	takes_proposals BOOLEAN NOT NULL, 
	is_revealed BOOLEAN NOT NULL, 
	is_final BOOLEAN NOT NULL, 
	team_size INTEGER NOT NULL, 
	scoring VARCHAR(32) NOT NULL, 
	unsolved_speedup DOUBLE NOT NULL, 
	final_standings JSON, 
	created_at DATETIME NOT NULL, revision INTEGER DEFAULT '0' NOT NULL, max_ranked_uploads INTEGER, standings_for VARCHAR(32) DEFAULT 'everyone' NOT NULL, rubric JSON DEFAULT '{}' NOT NULL, 
	CONSTRAINT pk_contests PRIMARY KEY (id), 
	CONSTRAINT uq_contests_slug UNIQUE (slug)
);
INSERT INTO "contests" VALUES(1,'cup','Cup','','cpu','476773f0ce19ed8d','2020-01-01 00:00:00.000000','2027-01-01 23:21:13.437001',NULL,1,0,0,1,0,1,1,'points',0.1,'{"contest": "cup", "scoring": "points", "device": "AMD EPYC (2 cores)", "frozen_at": null, "is_final": true, "columns": [{"problem": "unit_rows", "title": "Unit rows", "baseline_us": 5993.511249999999, "weight": 2.0}], "total": 1}','2027-01-01 23:20:39.919678',1,5,'everyone','{"Ground-truth generator": 2.0, "Time": 5.0, "Throughput": 4.0, "Bandwidth": 3.0}');
CREATE TABLE excess_uploads (
	id INTEGER NOT NULL, 
	team_id INTEGER NOT NULL, 
	submission_id INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_excess_uploads PRIMARY KEY (id), 
	CONSTRAINT fk_excess_uploads_team_id FOREIGN KEY(team_id) REFERENCES teams (id) ON DELETE CASCADE, 
	CONSTRAINT fk_excess_uploads_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id) ON DELETE CASCADE, 
	CONSTRAINT uq_excess_uploads_submission_id_team_id UNIQUE (submission_id, team_id)
);
CREATE TABLE exclusions (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_exclusions PRIMARY KEY (id), 
	CONSTRAINT uq_exclusions_contest_id_user_id UNIQUE (contest_id, user_id), 
	CONSTRAINT fk_exclusions_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id) ON DELETE CASCADE, 
	CONSTRAINT fk_exclusions_user_id FOREIGN KEY(user_id) REFERENCES users (id)
);
CREATE TABLE final_rows (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	standing JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_final_rows PRIMARY KEY (id), 
	CONSTRAINT uq_final_rows_contest_id_position UNIQUE (contest_id, position), 
	CONSTRAINT fk_final_rows_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id) ON DELETE CASCADE
);
INSERT INTO "final_rows" VALUES(1,1,0,'{"rank": 1, "is_tied": false, "team": "Rows", "members": ["entrant"], "solved": 1, "score": 2.850544431086547, "low": 1.5002865426771301, "high": 28.505444310865474, "cells": [{"problem": "unit_rows", "time_us": 2102.5847499999995, "margin_us": 1892.3262749999997, "speedup": 2.850544431086547, "submission_id": "bae22a4aa4fdfc01", "was_measured_again": true, "points": 200.0, "pending": 0}], "points": 200.0, "contributions": null, "roster_ids": null, "disqualified": null}','2027-01-01 23:21:29.398456');
CREATE TABLE identities (
	id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	issuer TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	handle TEXT NOT NULL, 
	email TEXT, 
	by_password BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_identities PRIMARY KEY (id), 
	CONSTRAINT fk_identities_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	CONSTRAINT uq_identities_issuer_subject UNIQUE (issuer, subject)
);
CREATE TABLE "jobs" (
	id INTEGER NOT NULL, 
	submission_id INTEGER, 
	version_id INTEGER NOT NULL, 
	device TEXT, 
	state VARCHAR(32) NOT NULL, 
	attempt INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	worker TEXT, 
	lease_ends_s DOUBLE, 
	phase VARCHAR(32), 
	created_at DATETIME NOT NULL, 
	rejudge_id INTEGER, 
	is_current BOOLEAN DEFAULT 1 NOT NULL, 
	priority INTEGER DEFAULT '0' NOT NULL, 
	user_id INTEGER, 
	turn INTEGER DEFAULT '0' NOT NULL, 
	started_s DOUBLE, 
	was_lost BOOLEAN DEFAULT 0 NOT NULL, 
	contest_id INTEGER, 
	confirmation_id INTEGER, 
	disturbances INTEGER DEFAULT '0' NOT NULL, 
	not_before_s DOUBLE, 
	disturbed_body JSON, 
	batch_id INTEGER, why_stock TEXT, languages TEXT, 
	CONSTRAINT pk_jobs PRIMARY KEY (id), 
	CONSTRAINT fk_jobs_confirmation_id FOREIGN KEY(confirmation_id) REFERENCES confirmations (id), 
	CONSTRAINT fk_jobs_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id), 
	CONSTRAINT fk_jobs_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id), 
	CONSTRAINT fk_jobs_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_jobs_rejudge_id FOREIGN KEY(rejudge_id) REFERENCES rejudges (id), 
	CONSTRAINT fk_jobs_version_id FOREIGN KEY(version_id) REFERENCES problem_versions (id), 
	CONSTRAINT fk_jobs_batch_id FOREIGN KEY(batch_id) REFERENCES batches (id)
);
INSERT INTO "jobs" VALUES(1,NULL,30,'cpu','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:20:23.370806',NULL,1,0,NULL,0,1798845623.37998,0,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(2,1,30,'cpu','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:20:40.853195',NULL,1,0,3,0,1.79884564097401046748e+09,0,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(3,1,30,'AMD EPYC (2 cores)','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:20:46.175689',NULL,0,1,NULL,0,1798845646.21498,0,NULL,1,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(4,2,30,'cpu','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:20:46.408658',NULL,1,0,3,0,1.79884565108600568772e+09,0,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(5,1,30,'AMD EPYC (2 cores)','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:20:51.061847',NULL,0,1,NULL,0,1.79884565171999931333e+09,0,NULL,1,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(6,3,30,'cpu','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:20:51.975022',NULL,1,1,3,0,1.79884565627499365802e+09,0,NULL,NULL,0,NULL,NULL,1,NULL,NULL);
INSERT INTO "jobs" VALUES(7,NULL,31,'cpu','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:20:52.053790',NULL,1,1,3,0,1.79884565708001852033e+09,0,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(8,1,30,'AMD EPYC (2 cores)','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:20:56.268042',NULL,0,1,NULL,0,1.79884566592000269893e+09,0,NULL,1,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(9,1,30,'AMD EPYC (2 cores)','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:21:14.686824',NULL,0,1,NULL,0,1.79884567472200679783e+09,0,1,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(10,1,30,'AMD EPYC (2 cores)','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:21:14.686832',NULL,0,1,NULL,0,1.79884567964698529243e+09,0,1,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(11,1,30,'AMD EPYC (2 cores)','done',1,0,'vm:25428',NULL,NULL,'2027-01-01 23:21:14.686833',NULL,0,1,NULL,0,1.79884568434001946451e+09,0,1,NULL,0,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE logins (
	id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_logins PRIMARY KEY (id), 
	CONSTRAINT uq_logins_digest UNIQUE (digest), 
	CONSTRAINT fk_logins_user_id FOREIGN KEY(user_id) REFERENCES users (id)
);
CREATE TABLE members (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	team_id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_members PRIMARY KEY (id), 
	CONSTRAINT uq_members_contest_id_user_id UNIQUE (contest_id, user_id), 
	CONSTRAINT fk_members_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id), 
	CONSTRAINT fk_members_team_id FOREIGN KEY(team_id) REFERENCES teams (id), 
	CONSTRAINT fk_members_user_id FOREIGN KEY(user_id) REFERENCES users (id)
);
INSERT INTO "members" VALUES(1,1,1,3,'2027-01-01 23:20:40.656626');
CREATE TABLE passes (
	id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	user_id INTEGER, 
	role VARCHAR(32), 
	author_id INTEGER, 
	uses_left INTEGER NOT NULL, 
	expires_at DATETIME NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_passes PRIMARY KEY (id), 
	CONSTRAINT uq_passes_digest UNIQUE (digest), 
	CONSTRAINT fk_passes_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_passes_author_id FOREIGN KEY(author_id) REFERENCES users (id)
);
INSERT INTO "passes" VALUES(1,'57af9d234e5ed63ab7ce800f9860997987f7cfd007a874c78f7aadf2c88d089a',NULL,'admin',NULL,1,'2027-01-02 23:20:17.986661','2027-01-01 23:20:17.989851');
CREATE TABLE pending_identities (
	id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	profile JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_pending_identities PRIMARY KEY (id), 
	CONSTRAINT uq_pending_identities_digest UNIQUE (digest)
);
CREATE TABLE pictures (
	id INTEGER NOT NULL, 
	version_id INTEGER NOT NULL, 
	path TEXT NOT NULL, 
	content TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_pictures PRIMARY KEY (id), 
	CONSTRAINT fk_pictures_version_id FOREIGN KEY(version_id) REFERENCES problem_versions (id), 
	CONSTRAINT uq_pictures_version_id_path UNIQUE (version_id, path)
);
INSERT INTO "pictures" VALUES(4,30,'row.svg','PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHdpZHRoPSI4MCIgaGVpZ2h0PSIxMCI+PHJlY3Qgd2lkdGg9IjgwIiBoZWlnaHQ9IjEwIi8+PC9zdmc+Cg==','2027-01-01 23:20:23.362762');
CREATE TABLE "problem_versions" (
	id INTEGER NOT NULL, 
	problem_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	definition JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	number INTEGER DEFAULT '0' NOT NULL, 
	solutions JSON DEFAULT '[]' NOT NULL, 
	author_id INTEGER, 
	view_key TEXT DEFAULT ('') NOT NULL, 
	state VARCHAR(32) DEFAULT 'published' NOT NULL, 
	report JSON, public_digest TEXT DEFAULT '' NOT NULL, hides BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_problem_versions PRIMARY KEY (id), 
	CONSTRAINT fk_problem_versions_author_id FOREIGN KEY(author_id) REFERENCES users (id), 
	CONSTRAINT fk_problem_versions_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id), 
	CONSTRAINT uq_problem_versions_problem_id_number UNIQUE (problem_id, number)
);
INSERT INTO "problem_versions" VALUES(30,30,'2c5397eaa1d18cd2','{"slug": "unit_rows", "manifest": {"format": 1, "title": "Unit rows", "tags": ["reduction"], "difficulty": "easy", "precision": "fp32", "cast": null, "mode": "as_constructed", "measures": [], "own_check": false, "backward": false, "families": ["signs", "wide"], "generators": [], "needs_custom_kernel": false, "entry": null, "adapter": null, "reference_modules": [], "operations": "3 * ROWS * COLS", "bytes": null, "torch_compile": false, "limits": {"build_s": 600.0, "run_s": 60.0, "memory_mib": 16384}, "cases": [{"name": "sample", "hidden": false, "timed": true, "measures": [], "gpu": {"ROWS": 16384, "COLS": 4096}, "cpu": {"ROWS": 256, "COLS": 4096}, "gpu_ranges": {}, "cpu_ranges": {}}, {"name": "uneven-d3f916a44d4c0123", "hidden": true, "timed": false, "measures": [], "gpu": {"COLS": 3001}, "cpu": {"COLS": 1001}, "gpu_ranges": {"ROWS": {"min": 501, "max": 1501, "step": 1}}, "cpu_ranges": {"ROWS": {"min": 17, "max": 63, "step": 1}}}]}, "reference": "import torch\n\nROWS, COLS = 16384, 4096\n\n\nclass Model(torch.nn.Module):\n    def forward(self, x: torch.Tensor) -> torch.Tensor:\n        return x / x.square().sum(dim=1, keepdim=True).sqrt()\n\n\ndef get_inputs() -> list[torch.Tensor]:\n    return [torch.randn(ROWS, COLS)]\n\n\ndef get_init_inputs() -> list[object]:\n    return []\n", "statement": "Scale each row $x_i$ of a matrix to length one.\n\n![One row](row.svg)\n", "translations": {"zh": {"title": null, "statement": "\u628a\u77e9\u9635\u7684\u6bcf\u4e00\u884c $x_i$ \u7f29\u653e\u4e3a\u5355\u4f4d\u957f\u5ea6\u3002\n"}}, "starters": {"pytorch.py": "import torch\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x: torch.Tensor) -> torch.Tensor:\n        return x * (x * x).sum(dim=1, keepdim=True).rsqrt()\n"}}','2027-01-01 23:20:23.362511',1,'[{"path": "submissions/accepted/pytorch_norm.py", "verdict": "accepted", "source": "import torch\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x: torch.Tensor) -> torch.Tensor:\n        return x / torch.linalg.vector_norm(x, dim=1, keepdim=True)\n"}, {"path": "submissions/wrong_answer/pytorch_last_column_left_out.py", "verdict": "wrong_answer", "source": "import torch\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x: torch.Tensor) -> torch.Tensor:\n        return x / torch.linalg.vector_norm(x[:, :-1], dim=1, keepdim=True)\n"}]',2,'Cq4lvYd895zJwMxbUEuHBQ','published','{"problem": "unit_rows", "problem_version": "2c5397eaa1d18cd2", "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "flaws": [], "warnings": [], "families": {"sample": ["signs", "wide"], "uneven-d3f916a44d4c0123": ["signs", "wide"]}, "signature": {"parameters": [{"name": "x", "role": "input", "dtype": "float32", "is_pointer": true, "is_written": false}, {"name": "y", "role": "output", "dtype": "float32", "is_pointer": true, "is_written": true}, {"name": "rows", "role": "size", "dtype": "size", "is_pointer": false, "is_written": false}, {"name": "cols", "role": "size", "dtype": "size", "is_pointer": false, "is_written": false}], "why_none": null, "declaration": "extern \"C\" void solution(const float* x, float* y, size_t rows, size_t cols)", "starters": {"bare_cuda.cu": "#include <cstddef>\n#include <cstdint>\n#include <cuda_runtime.h>\n\n// Each pointer is to a contiguous array in device memory.\n// Write all of y, which is not zeroed.\nextern \"C\" void solution(const float* x, float* y, size_t rows, size_t cols) {\n  // Launch your kernels here, and return without synchronising.\n}\n", "bare_cpp.cpp": "#include <cstddef>\n#include <cstdint>\n\n// Each pointer is to a contiguous array in host memory.\n// Write all of y, which is not zeroed.\nextern \"C\" void solution(const float* x, float* y, size_t rows, size_t cols) {\n  // Compute here.\n}\n"}}, "trials": [{"path": "starters/pytorch.py", "expected": "accepted", "verdict": "accepted", "message": "The outputs are right. They were not timed.", "is_skipped": false, "speedup": null, "code": "not_timed", "parameters": {}, "hints": []}, {"path": "submissions/accepted/pytorch_norm.py", "expected": "accepted", "verdict": "accepted", "message": "7,220.2 \u00b5s against the reference''s 2,630.2 \u00b5s: 0.36\u00d7.", "is_skipped": false, "speedup": 0.3642889077219404, "code": "timed", "parameters": {"time_us": 7220.1669999999995, "baseline_us": 2630.226749999999, "speedup": 0.3642889077219404}, "hints": []}, {"path": "submissions/wrong_answer/pytorch_last_column_left_out.py", "expected": "wrong_answer", "verdict": "wrong_answer", "message": "Case ''sample'', call 1: the relative L2 error of output (diff2) is 0.000207, over the limit of 3e-05. The worst element is [196, 195]: got -0.0575337783, expected -0.0574856773. 159,294 of the 1,048,576 elements are off, within [some of 5:253, :]. That is a near miss, about the error of TF32 or half precision, where this problem asks for float32: `tl.dot` defaults to TF32 unless it is given input_precision=\"ieee\". An approximate formula, such as GELU by tanh, looks the same.", "is_skipped": false, "speedup": null, "code": "over_limit", "parameters": {"meaning": "relative L2 error", "output": "output", "measure": "diff2", "value": 0.0002074091713072147, "limit": 3e-05, "index": [196, 195], "got": "-0.0575337783", "expected": "-0.0574856773", "call": 1, "case": "sample"}, "hints": [{"code": "off_within", "parameters": {"slices": "[some of 5:253, :]", "count": 159294, "total": 1048576}}, {"code": "near_tf32", "parameters": {}}]}], "judge_error": null, "passed": true}','bdce3d19b0c1ddb3',0);
INSERT INTO "problem_versions" VALUES(31,31,'92de63034e776c1f','{"slug": "squares", "manifest": {"format": 1, "title": "Squares", "tags": [], "difficulty": null, "precision": "fp32", "cast": null, "mode": "as_constructed", "measures": [], "own_check": false, "backward": false, "families": ["signs", "negative", "wide", "outliers", "huge", "weights"], "generators": [], "needs_custom_kernel": false, "entry": null, "adapter": null, "reference_modules": [], "operations": null, "bytes": null, "torch_compile": false, "limits": {"build_s": 600.0, "run_s": 60.0, "memory_mib": 16384}, "cases": [{"name": "default", "hidden": false, "timed": true, "measures": [], "gpu": {}, "cpu": {}, "gpu_ranges": {}, "cpu_ranges": {}}]}, "reference": "import torch\n\nROWS, COLS = 64, 4096\n\n\nclass Model(torch.nn.Module):\n    def forward(self, x: torch.Tensor) -> torch.Tensor:\n        return x * x\n\n\ndef get_inputs() -> list[torch.Tensor]:\n    return [torch.randn(ROWS, COLS)]\n\n\ndef get_init_inputs() -> list[object]:\n    return []\n", "statement": "", "translations": {}, "starters": {}}','2027-01-01 23:20:52.037971',0,'[{"path": "submissions/accepted/solution.py", "verdict": "accepted", "source": "import torch\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n        return x.square()\n"}]',NULL,'BWcdzEx_y061VCFL7Qy_HA','published','{"problem": "squares", "problem_version": "92de63034e776c1f", "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "flaws": [], "warnings": [{"kind": "too_short", "message": "The reference takes 39.2 \u00b5s, which is too short to time fairly: a few microseconds can be hidden. Make the case larger, to 50 \u00b5s or more, or set timed = false.", "case": "default"}], "families": {"default": ["signs", "negative", "wide", "outliers", "huge"]}, "signature": {"parameters": [{"name": "x", "role": "input", "dtype": "float32", "is_pointer": true, "is_written": false}, {"name": "y", "role": "output", "dtype": "float32", "is_pointer": true, "is_written": true}, {"name": "rows", "role": "size", "dtype": "size", "is_pointer": false, "is_written": false}, {"name": "cols", "role": "size", "dtype": "size", "is_pointer": false, "is_written": false}], "why_none": null, "declaration": "extern \"C\" void solution(const float* x, float* y, size_t rows, size_t cols)", "starters": {"bare_cuda.cu": "#include <cstddef>\n#include <cstdint>\n#include <cuda_runtime.h>\n\n// Each pointer is to a contiguous array in device memory.\n// Write all of y, which is not zeroed.\nextern \"C\" void solution(const float* x, float* y, size_t rows, size_t cols) {\n  // Launch your kernels here, and return without synchronising.\n}\n", "bare_cpp.cpp": "#include <cstddef>\n#include <cstdint>\n\n// Each pointer is to a contiguous array in host memory.\n// Write all of y, which is not zeroed.\nextern \"C\" void solution(const float* x, float* y, size_t rows, size_t cols) {\n  // Compute here.\n}\n"}}, "trials": [{"path": "submissions/accepted/solution.py", "expected": "accepted", "verdict": "accepted", "message": "392.0 \u00b5s against the reference''s 296.2 \u00b5s: 0.76\u00d7.", "is_skipped": false, "speedup": 0.7555103446516489, "code": "timed", "parameters": {"time_us": 391.99000000000007, "baseline_us": 296.1524999999999, "speedup": 0.7555103446516489}, "hints": []}], "judge_error": null, "passed": true}','92de63034e776c1f',0);
CREATE TABLE "problems" (
	id INTEGER NOT NULL, 
	slug TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	current_number INTEGER, is_hidden BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_problems PRIMARY KEY (id), 
	CONSTRAINT uq_problems_slug UNIQUE (slug)
);
INSERT INTO "problems" VALUES(30,'unit_rows','2027-01-01 23:20:23.349974',1,0);
INSERT INTO "problems" VALUES(31,'proposal:0d722feb9e270b1abd30f56fc074be2c25f52a463fdb44d2142841aa28f43ab6','2027-01-01 23:20:52.036919',NULL,0);
CREATE TABLE proposals (
	id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	contest_id INTEGER, 
	version_id INTEGER NOT NULL, 
	problem_id INTEGER, 
	title TEXT NOT NULL, 
	prompt TEXT NOT NULL, 
	outcome VARCHAR(32), 
	comment TEXT NOT NULL, 
	created_at DATETIME NOT NULL, operations TEXT, counts BOOLEAN DEFAULT 0 NOT NULL, rubric JSON DEFAULT '{}' NOT NULL, rubric_points DOUBLE DEFAULT '0' NOT NULL, prompt_bonus DOUBLE DEFAULT '0' NOT NULL, revision INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_proposals PRIMARY KEY (id), 
	CONSTRAINT fk_proposals_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_proposals_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id), 
	CONSTRAINT fk_proposals_version_id FOREIGN KEY(version_id) REFERENCES problem_versions (id), 
	CONSTRAINT fk_proposals_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id)
);
INSERT INTO "proposals" VALUES(1,3,1,31,NULL,'Squares','',NULL,'','2027-01-01 23:20:52.005094','44c713bb5ad68ac3ac9366c2480f1d6bbed3c12b599597c0ca55051321ffa005',0,'{}',0.0,0.0,0);
CREATE TABLE records (
	id INTEGER NOT NULL, 
	problem_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	device_name TEXT NOT NULL, 
	submission_id INTEGER NOT NULL, 
	time_us DOUBLE NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_records PRIMARY KEY (id), 
	CONSTRAINT fk_records_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id), 
	CONSTRAINT fk_records_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id)
);
INSERT INTO "records" VALUES(1,30,'2c5397eaa1d18cd2','AMD EPYC (2 cores)',1,5.77570099999999638385e+03,'2027-01-01 23:21:10.872384');
CREATE TABLE rejudge_changes (
	id INTEGER NOT NULL, 
	rejudge_id INTEGER NOT NULL, 
	submission_id INTEGER NOT NULL, 
	old_result_id INTEGER, 
	new_result_id INTEGER NOT NULL, 
	keeps_verdict BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_rejudge_changes PRIMARY KEY (id), 
	CONSTRAINT fk_rejudge_changes_rejudge_id FOREIGN KEY(rejudge_id) REFERENCES rejudges (id), 
	CONSTRAINT fk_rejudge_changes_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id), 
	CONSTRAINT fk_rejudge_changes_old_result_id FOREIGN KEY(old_result_id) REFERENCES results (id), 
	CONSTRAINT fk_rejudge_changes_new_result_id FOREIGN KEY(new_result_id) REFERENCES results (id), 
	CONSTRAINT uq_rejudge_changes_submission_id_rejudge_id UNIQUE (submission_id, rejudge_id)
);
CREATE TABLE rejudges (
	id INTEGER NOT NULL, 
	version_id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	outcome VARCHAR(32), 
	created_at DATETIME NOT NULL, total INTEGER DEFAULT '0' NOT NULL, done INTEGER DEFAULT '0' NOT NULL, faults INTEGER DEFAULT '0' NOT NULL, changed INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_rejudges PRIMARY KEY (id), 
	CONSTRAINT fk_rejudges_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_rejudges_version_id FOREIGN KEY(version_id) REFERENCES problem_versions (id)
);
CREATE TABLE "results" (
	id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	submission_id INTEGER NOT NULL, 
	version_id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	verdict VARCHAR(32) NOT NULL, 
	device_kind VARCHAR(32), 
	device_name TEXT, 
	time_us DOUBLE, 
	speedup DOUBLE, 
	body JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	review VARCHAR(32), 
	counts BOOLEAN DEFAULT 1 NOT NULL, 
	margin_us DOUBLE DEFAULT '0' NOT NULL, 
	confirmation_id INTEGER, 
	ranked_us DOUBLE, 
	ranked_margin_us DOUBLE, 
	ranked_baseline_us DOUBLE, 
	clock_version INTEGER DEFAULT '1' NOT NULL, 
	batch_id INTEGER, language VARCHAR(32), roofline_share DOUBLE, compiled_us DOUBLE, 
	CONSTRAINT pk_results PRIMARY KEY (id), 
	CONSTRAINT fk_results_job_id FOREIGN KEY(job_id) REFERENCES jobs (id), 
	CONSTRAINT fk_results_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT uq_results_job_id UNIQUE (job_id), 
	CONSTRAINT fk_results_version_id FOREIGN KEY(version_id) REFERENCES problem_versions (id), 
	CONSTRAINT fk_results_confirmation_id FOREIGN KEY(confirmation_id) REFERENCES confirmations (id), 
	CONSTRAINT fk_results_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id), 
	CONSTRAINT fk_results_batch_id FOREIGN KEY(batch_id) REFERENCES batches (id)
);
INSERT INTO "results" VALUES(1,2,1,30,3,'accepted','cpu','AMD EPYC (2 cores)',1.82783837499999935963e+03,2.66415048868858495012e+00,'{"format": 1, "verdict": "accepted", "message": "1,827.8 \u00b5s against the reference''s 4,869.6 \u00b5s: 2.66\u00d7.", "file": null, "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel.", "Other programs kept the host''s cores busy. The time may be far off, but this judge is set to rank it all the same."], "log": "", "time_us": 1827.8383749999994, "margin_us": 645.0370804370857, "baseline_us": 4869.636499999997, "speedup": 2.664150488688585, "clock_version": 2, "held": null, "disturbance": null, "unsound": false, "metrics": {"rates": {"elements_per_s": 573669977.795493, "operations_per_s": 1721009933.386479, "bytes_per_s": 4589359822.363944, "roofline_share": 0.2674117983057058, "bound": "memory", "precision": "fp32"}, "roofline": {"bytes_per_s": 17162144121.694202, "operations_per_s": {"fp32": 35001040224.42604, "tf32": 35001040224.42604, "fp16": 35001040224.42604, "bf16": 35001040224.42604}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.456, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 31, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 8.73950440904992e-08, "limit": 3.0047754305265065e-05}, {"output": "output", "measure": "worst", "value": 3.177579799285013e-07, "limit": 0.00010012198414995738}], "time_us": 1827.838375, "baseline_us": 4869.6365000000005, "speedup": 2.664150488688586, "timing": {"burst_us": 1827.838375, "single_us": 751.1235, "calls_per_burst": 4, "bursts": 3, "singles": 5, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 93.91374334354296, "drift": 0.25013677358097924, "spread_us": [1512.401125, 1670.11975, 1827.838375, 1832.783125, 1837.727875]}, "baseline_timing": {"burst_us": 4869.6365000000005, "single_us": 3210.9465, "calls_per_burst": 1, "bursts": 5, "singles": 5, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 1500.3372141446066, "drift": 0.2502053541368026, "spread_us": [1159.1615000000002, 3210.9465, 4869.6365000000005, 6565.8025, 12761.3385]}, "rates": {"elements_per_s": 573669977.795493, "operations_per_s": 1721009933.386479, "bytes_per_s": 4589359822.363944, "roofline_share": 0.2674117983057058, "bound": "memory", "precision": "fp32"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "families": [], "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "Case ''uneven-d3f916a44d4c0123'' was given the sizes {''COLS'': 1001, ''ROWS'': 26}.", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 6.550510004648612e-08, "limit": 3.2221577919218356e-05}, {"output": "output", "measure": "worst", "value": 1.5271048425802292e-07, "limit": 0.0001001034107396472}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 104240, "profile": null}], "code": null, "parameters": {}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "compiled_kernels": [], "counters": [], "profile_report": null, "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "2c5397eaa1d18cd2", "mode": "ranked", "sizes": null, "phases_s": {"starting": 0.172, "waiting": 1.602, "preparing": 0.581, "baseline": 0.151, "checking": 0.202, "timing": 2.412}, "code": "timed", "parameters": {"time_us": 1827.8383749999994, "baseline_us": 4869.636499999997, "speedup": 2.664150488688585}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}, {"code": "disturbed_but_ranked", "parameters": {"disturbance": "Other programs kept the host''s cores busy."}, "hints": []}], "held_code": null}','2027-01-01 23:20:46.134179',NULL,1,6.45037080437085705861e+02,1,5.77570099999999638385e+03,5.19813089999999647242e+03,5.99351124999999865412e+03,2,NULL,'pytorch',2.6741179830570577236e-01,NULL);
INSERT INTO "results" VALUES(2,3,1,30,3,'accepted','cpu','AMD EPYC (2 cores)',3.20819775000000163346e+03,4.73394836711670707884e-01,'{"format": 1, "verdict": "accepted", "message": "3,208.2 \u00b5s against the reference''s 1,518.7 \u00b5s: 0.47\u00d7.", "file": null, "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel.", "Other programs kept the host''s cores busy. The time may be far off, but this judge is set to rank it all the same."], "log": "", "time_us": 3208.1977500000016, "margin_us": 1980.5871881142928, "baseline_us": 1518.7442500000002, "speedup": 0.4733948367116707, "clock_version": 2, "held": null, "disturbance": null, "unsound": false, "metrics": {"rates": {"elements_per_s": 326842695.4042967, "operations_per_s": 980528086.2128901, "bytes_per_s": 2614741563.2343736, "roofline_share": 0.15235518037219775, "bound": "memory", "precision": "fp32"}, "roofline": {"bytes_per_s": 17162144121.694202, "operations_per_s": {"fp32": 35001040224.42604, "tf32": 35001040224.42604, "fp16": 35001040224.42604, "bf16": 35001040224.42604}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.575, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 31, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 9.193679062491361e-08, "limit": 3.0047754305265065e-05}, {"output": "output", "measure": "worst", "value": 2.8179965738672763e-07, "limit": 0.00010012198414995738}], "time_us": 3208.19775, "baseline_us": 1518.7442500000002, "speedup": 0.473394836711671, "timing": {"burst_us": 3208.19775, "single_us": 748.565, "calls_per_burst": 4, "bursts": 3, "singles": 5, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 589.1438753071458, "drift": 0.250077925371028, "spread_us": [1877.00025, 2542.599, 3208.19775, 3563.026125, 3917.8545]}, "baseline_timing": {"burst_us": 1518.7442500000002, "single_us": 1025.9135, "calls_per_burst": 4, "bursts": 3, "singles": 3, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 1369.0281137470072, "drift": 0.25016460967671156, "spread_us": [706.1165, 1112.4303750000001, 1518.7442500000002, 3483.6566250000005, 5448.569]}, "rates": {"elements_per_s": 326842695.4042967, "operations_per_s": 980528086.2128901, "bytes_per_s": 2614741563.2343736, "roofline_share": 0.15235518037219775, "bound": "memory", "precision": "fp32"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "families": [], "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "Case ''uneven-d3f916a44d4c0123'' was given the sizes {''COLS'': 1001, ''ROWS'': 25}.", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 6.855382821413516e-08, "limit": 3.0051404731082125e-05}, {"output": "output", "measure": "worst", "value": 1.4799390157804737e-07, "limit": 0.00010009636970603509}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 100208, "profile": null}], "code": null, "parameters": {}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "compiled_kernels": [], "counters": [], "profile_report": null, "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "2c5397eaa1d18cd2", "mode": "ranked", "sizes": null, "phases_s": {"starting": 0.169, "checking": 0.338, "timing": 4.084, "waiting": 0.0, "preparing": 0.232}, "code": "timed", "parameters": {"time_us": 3208.1977500000016, "baseline_us": 1518.7442500000002, "speedup": 0.4733948367116707}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}, {"code": "disturbed_but_ranked", "parameters": {"disturbance": "Other programs kept the host''s cores busy."}, "hints": []}], "held_code": null}','2027-01-01 23:20:51.048739',NULL,0,1.98058718811429275777e+03,NULL,NULL,NULL,NULL,2,NULL,'pytorch',1.52355180372197751559e-01,NULL);
INSERT INTO "results" VALUES(3,4,2,30,3,'wrong_answer','cpu','AMD EPYC (2 cores)',NULL,NULL,'{"format": 1, "verdict": "wrong_answer", "message": "Case ''sample'', call 1: the relative L2 error of output (diff2) is 0.000209, over the limit of 3e-05. The worst element is [176, 822]: got 0.0654754341, expected 0.0654128763. 147,945 of the 1,048,576 elements are off, within [some of 4:250, :]. That is a near miss, about the error of TF32 or half precision, where this problem asks for float32: `tl.dot` defaults to TF32 unless it is given input_precision=\"ieee\". An approximate formula, such as GELU by tanh, looks the same.", "file": null, "line": null, "diagnostics": [], "warnings": [], "log": "", "time_us": null, "margin_us": null, "baseline_us": null, "speedup": null, "clock_version": 2, "held": null, "disturbance": null, "unsound": false, "metrics": null, "cases": [{"name": "sample", "hidden": false, "passed": false, "calls_checked": 1, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 0.00020931370306584996, "limit": 3e-05}, {"output": "output", "measure": "worst", "value": 0.0007719565416716738, "limit": 0.0001}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": null, "custom_kernels": null, "builds": [], "compiled_kernels": [], "counters": [], "profile_report": null, "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "2c5397eaa1d18cd2", "mode": "ranked", "sizes": null, "phases_s": {"starting": 0.151, "checking": 0.456}, "code": "over_limit", "parameters": {"meaning": "relative L2 error", "output": "output", "measure": "diff2", "value": 0.00020931370306584996, "limit": 3e-05, "index": [176, 822], "got": "0.0654754341", "expected": "0.0654128763", "call": 1, "case": "sample"}, "hints": [{"code": "off_within", "parameters": {"slices": "[some of 4:250, :]", "count": 147945, "total": 1048576}}, {"code": "near_tf32", "parameters": {}}], "warning_codes": [], "held_code": null}','2027-01-01 23:20:51.704185',NULL,1,0.0,NULL,NULL,NULL,NULL,2,NULL,NULL,NULL,NULL);
INSERT INTO "results" VALUES(4,5,1,30,3,'accepted','cpu','AMD EPYC (2 cores)',5.90925475000000460573e+03,1.01425839696621533647e+00,'{"format": 1, "verdict": "accepted", "message": "5,909.3 \u00b5s against the reference''s 5,993.5 \u00b5s: 1.01\u00d7.", "file": null, "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel.", "Other programs kept the host''s cores busy. The time may be far off, but this judge is set to rank it all the same."], "log": "", "time_us": 5909.254750000005, "margin_us": 3166.050530507177, "baseline_us": 5993.511249999998, "speedup": 1.0142583969662153, "clock_version": 2, "held": null, "disturbance": null, "unsound": false, "metrics": {"rates": {"elements_per_s": 177446403.03415588, "operations_per_s": 532339209.10246766, "bytes_per_s": 1419571224.273247, "roofline_share": 0.0827152606461803, "bound": "memory", "precision": "fp32"}, "roofline": {"bytes_per_s": 17162144121.694202, "operations_per_s": {"fp32": 35001040224.42604, "tf32": 35001040224.42604, "fp16": 35001040224.42604, "bf16": 35001040224.42604}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.758, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 35, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 8.913006865896028e-08, "limit": 3.0047754305265065e-05}, {"output": "output", "measure": "worst", "value": 3.143993296816916e-07, "limit": 0.00010012198414995738}], "time_us": 5909.25475, "baseline_us": 5993.5112500000005, "speedup": 1.0142583969662164, "timing": {"burst_us": 5909.25475, "single_us": 3988.219, "calls_per_burst": 4, "bursts": 3, "singles": 7, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 844.2434215035871, "drift": 0.2500423065192781, "spread_us": [3048.64, 4478.947375, 5909.25475, 5941.219875, 5973.1849999999995]}, "baseline_timing": {"burst_us": 1458.885, "single_us": 5997.5112500000005, "calls_per_burst": 4, "bursts": 3, "singles": 4, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 3416.1221249999994, "drift": 0.2500416839568246, "spread_us": [895.6387500000001, 1177.2618750000001, 1458.885, 1910.0793749999998, 2361.27375]}, "rates": {"elements_per_s": 177446403.03415588, "operations_per_s": 532339209.10246766, "bytes_per_s": 1419571224.273247, "roofline_share": 0.0827152606461803, "bound": "memory", "precision": "fp32"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "families": [], "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "Case ''uneven-d3f916a44d4c0123'' was given the sizes {''COLS'': 1001, ''ROWS'': 42}.", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 5.7725468262062775e-08, "limit": 3.0047724837675116e-05}, {"output": "output", "measure": "worst", "value": 1.5827623656150536e-07, "limit": 0.0001001069762196346}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 168368, "profile": null}], "code": null, "parameters": {}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "compiled_kernels": [], "counters": [], "profile_report": null, "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "2c5397eaa1d18cd2", "mode": "ranked", "sizes": null, "phases_s": {"starting": 0.217, "checking": 0.317, "timing": 3.811, "waiting": 0.0, "preparing": 0.182}, "code": "timed", "parameters": {"time_us": 5909.254750000005, "baseline_us": 5993.511249999998, "speedup": 1.0142583969662153}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}, {"code": "disturbed_but_ranked", "parameters": {"disturbance": "Other programs kept the host''s cores busy."}, "hints": []}], "held_code": null}','2027-01-01 23:20:56.260942',NULL,0,3.16605053050717697251e+03,NULL,NULL,NULL,NULL,2,NULL,'pytorch',0.0827152606461803,NULL);
INSERT INTO "results" VALUES(5,6,3,30,3,'accepted','cpu','AMD EPYC (2 cores)',NULL,NULL,'{"format": 1, "verdict": "accepted", "message": "The outputs are right. They were not timed.", "file": null, "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "", "time_us": null, "margin_us": null, "baseline_us": null, "speedup": null, "clock_version": 2, "held": null, "disturbance": null, "unsound": false, "metrics": {"rates": null, "roofline": null, "peak_memory_bytes": 4195376, "build_s": 0.0, "run_s": 0.101, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 3, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 8.150210817348129e-08, "limit": 3.0047754305265065e-05}, {"output": "output", "measure": "worst", "value": 2.3602187582127954e-07, "limit": 0.00010012198414995738}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 4195376, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "families": [], "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "Case ''uneven-d3f916a44d4c0123'' was given the sizes {''COLS'': 1001, ''ROWS'': 17}.", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 8.93091942070997e-08, "limit": 3.2222302967108857e-05}, {"output": "output", "measure": "worst", "value": 1.5629444760634215e-07, "limit": 0.00010010523058463341}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 68176, "profile": null}], "code": null, "parameters": {}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "compiled_kernels": [], "counters": [], "profile_report": null, "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "2c5397eaa1d18cd2", "mode": "test", "sizes": null, "phases_s": {"starting": 0.19, "checking": 0.406, "preparing": 0.176}, "code": "not_timed", "parameters": {}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}], "held_code": null}','2027-01-01 23:20:57.062013',NULL,1,0.0,NULL,NULL,NULL,NULL,2,1,NULL,NULL,NULL);
INSERT INTO "results" VALUES(6,8,1,30,3,'accepted','cpu','AMD EPYC (2 cores)',5.77570099999999638385e+03,1.04446473250606275406e+00,'{"format": 1, "verdict": "accepted", "message": "5,775.7 \u00b5s against the reference''s 6,032.5 \u00b5s: 1.04\u00d7.", "file": null, "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel.", "Other programs kept the host''s cores busy. The time may be far off, but this judge is set to rank it all the same."], "log": "", "time_us": 5775.700999999996, "margin_us": 5198.1308999999965, "baseline_us": 6032.515999999996, "speedup": 1.0444647325060628, "clock_version": 2, "held": null, "disturbance": null, "unsound": false, "metrics": {"rates": {"elements_per_s": 181549564.28665543, "operations_per_s": 544648692.8599663, "bytes_per_s": 1452396514.2932434, "roofline_share": 0.08462791735079932, "bound": "memory", "precision": "fp32"}, "roofline": {"bytes_per_s": 17162144121.694202, "operations_per_s": {"fp32": 35001040224.42604, "tf32": 35001040224.42604, "fp16": 35001040224.42604, "bf16": 35001040224.42604}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.587, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 15, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 8.555397812415359e-08, "limit": 3.0047851353799062e-05}, {"output": "output", "measure": "worst", "value": 2.745939866599656e-07, "limit": 0.00010011932313066335}], "time_us": 5775.701, "baseline_us": 6032.516, "speedup": 1.0444647325060628, "timing": {"burst_us": 5775.701, "single_us": 4438.1685, "calls_per_burst": 1, "bursts": 7, "singles": 7, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 2141.2923339799468, "drift": 0.25017313915661493, "spread_us": [3626.099, 4438.1685, 5775.701, 10103.4955, 15603.636]}, "baseline_timing": {"burst_us": 6032.516, "single_us": 870.621, "calls_per_burst": 4, "bursts": 3, "singles": 3, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 1006.9312010817823, "drift": 0.2500414420782307, "spread_us": [3296.34375, 4664.429875, 6032.516, 6408.485875, 6784.45575]}, "rates": {"elements_per_s": 181549564.28665543, "operations_per_s": 544648692.8599663, "bytes_per_s": 1452396514.2932434, "roofline_share": 0.08462791735079932, "bound": "memory", "precision": "fp32"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "families": [], "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "Case ''uneven-d3f916a44d4c0123'' was given the sizes {''COLS'': 1001, ''ROWS'': 50}.", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 5.965487164278638e-08, "limit": 3.223082734100749e-05}, {"output": "output", "measure": "worst", "value": 1.7230880189345044e-07, "limit": 0.00010009775764941962}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 200432, "profile": null}], "code": null, "parameters": {}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "compiled_kernels": [], "counters": [], "profile_report": null, "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "2c5397eaa1d18cd2", "mode": "ranked", "sizes": null, "phases_s": {"starting": 0.201, "preparing": 0.763, "baseline": 0.185, "checking": 0.426, "timing": 3.255, "waiting": 0.0}, "code": "timed", "parameters": {"time_us": 5775.700999999996, "baseline_us": 6032.515999999996, "speedup": 1.0444647325060628}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}, {"code": "disturbed_but_ranked", "parameters": {"disturbance": "Other programs kept the host''s cores busy."}, "hints": []}], "held_code": null}','2027-01-01 23:21:10.765229',NULL,0,5.19813089999999647242e+03,NULL,NULL,NULL,NULL,2,NULL,'pytorch',8.46279173507993170977e-02,NULL);
INSERT INTO "results" VALUES(7,9,1,30,3,'accepted','cpu','AMD EPYC (2 cores)',2.10258474999999953069e+03,2.49715665444639167702e+00,'{"format": 1, "verdict": "accepted", "message": "2,102.6 \u00b5s against the reference''s 5,250.5 \u00b5s: 2.50\u00d7.", "file": null, "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel.", "Other programs kept the host''s cores busy. The time may be far off, but this judge is set to rank it all the same."], "log": "", "time_us": 2102.5847499999995, "margin_us": 1892.3262749999997, "baseline_us": 5250.483500000002, "speedup": 2.4971566544463917, "clock_version": 2, "held": null, "disturbance": null, "unsound": false, "metrics": {"rates": {"elements_per_s": 498708078.2356098, "operations_per_s": 1496124234.7068293, "bytes_per_s": 3989664625.8848786, "roofline_share": 0.23246889185842762, "bound": "memory", "precision": "fp32"}, "roofline": {"bytes_per_s": 17162144121.694202, "operations_per_s": {"fp32": 35001040224.42604, "tf32": 35001040224.42604, "fp16": 35001040224.42604, "bf16": 35001040224.42604}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.661, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 36, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 8.921889360635798e-08, "limit": 3.0047851353799062e-05}, {"output": "output", "measure": "worst", "value": 2.7116536216453824e-07, "limit": 0.00010011932313066335}], "time_us": 2102.58475, "baseline_us": 5250.4835, "speedup": 2.4971566544463903, "timing": {"burst_us": 2102.58475, "single_us": 869.5745, "calls_per_burst": 4, "bursts": 3, "singles": 8, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 854.5435668122808, "drift": 0.2501189012713994, "spread_us": [1454.0315, 1778.308125, 2102.58475, 3258.421, 4414.25725]}, "baseline_timing": {"burst_us": 3851.00575, "single_us": 5254.4835, "calls_per_burst": 4, "bursts": 3, "singles": 4, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 2983.738625, "drift": 0.25004757841565206, "spread_us": [2064.2574999999997, 2957.631625, 3851.00575, 4156.269249999999, 4461.532749999999]}, "rates": {"elements_per_s": 498708078.2356098, "operations_per_s": 1496124234.7068293, "bytes_per_s": 3989664625.8848786, "roofline_share": 0.23246889185842762, "bound": "memory", "precision": "fp32"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "families": [], "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "Case ''uneven-d3f916a44d4c0123'' was given the sizes {''COLS'': 1001, ''ROWS'': 42}.", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 6.665430313214823e-08, "limit": 3.0043665577644722e-05}, {"output": "output", "measure": "worst", "value": 1.5686300969264266e-07, "limit": 0.00010008090024999082}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 168368, "profile": null}], "code": null, "parameters": {}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "compiled_kernels": [], "counters": [], "profile_report": null, "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "2c5397eaa1d18cd2", "mode": "ranked", "sizes": null, "phases_s": {"starting": 0.153, "checking": 0.415, "timing": 4.073, "waiting": 0.0, "preparing": 0.236}, "code": "timed", "parameters": {"time_us": 2102.5847499999995, "baseline_us": 5250.483500000002, "speedup": 2.4971566544463917}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}, {"code": "disturbed_but_ranked", "parameters": {"disturbance": "Other programs kept the host''s cores busy."}, "hints": []}], "held_code": null}','2027-01-01 23:21:19.615553',NULL,0,1.89232627499999966859e+03,NULL,NULL,NULL,NULL,2,NULL,'pytorch',2.32468891858427617602e-01,NULL);
INSERT INTO "results" VALUES(8,10,1,30,3,'accepted','cpu','AMD EPYC (2 cores)',1212.65475,3.50938406005501857265e+00,'{"format": 1, "verdict": "accepted", "message": "1,212.7 \u00b5s against the reference''s 4,255.7 \u00b5s: 3.51\u00d7.", "file": null, "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel.", "Other programs kept the host''s cores busy. The time may be far off, but this judge is set to rank it all the same."], "log": "", "time_us": 1212.65475, "margin_us": 900.1783698540977, "baseline_us": 4255.671250000003, "speedup": 3.5093840600550186, "clock_version": 2, "held": null, "disturbance": null, "unsound": false, "metrics": {"rates": {"elements_per_s": 864694588.4638642, "operations_per_s": 2594083765.3915925, "bytes_per_s": 6917556707.710914, "roofline_share": 0.4030706570612361, "bound": "memory", "precision": "fp32"}, "roofline": {"bytes_per_s": 17162144121.694202, "operations_per_s": {"fp32": 35001040224.42604, "tf32": 35001040224.42604, "fp16": 35001040224.42604, "bf16": 35001040224.42604}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.646, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 35, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 9.06240913423066e-08, "limit": 3.0047851353799062e-05}, {"output": "output", "measure": "worst", "value": 3.1461587468584185e-07, "limit": 0.00010011932313066335}], "time_us": 1212.65475, "baseline_us": 4255.67125, "speedup": 3.5093840600550164, "timing": {"burst_us": 1212.65475, "single_us": 873.9665, "calls_per_burst": 4, "bursts": 3, "singles": 7, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 298.3823411770489, "drift": 0.25020615925513834, "spread_us": [1020.0102499999999, 1116.3325, 1212.65475, 1633.1458749999997, 2053.6369999999997]}, "baseline_timing": {"burst_us": 1874.6205, "single_us": 4259.67125, "calls_per_burst": 4, "bursts": 3, "singles": 4, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 1875.5792499999993, "drift": 0.2500586899751947, "spread_us": [729.5852500000001, 1302.102875, 1874.6205, 2192.217125, 2509.81375]}, "rates": {"elements_per_s": 864694588.4638642, "operations_per_s": 2594083765.3915925, "bytes_per_s": 6917556707.710914, "roofline_share": 0.4030706570612361, "bound": "memory", "precision": "fp32"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "families": [], "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "Case ''uneven-d3f916a44d4c0123'' was given the sizes {''COLS'': 1001, ''ROWS'': 48}.", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 6.383539544789906e-08, "limit": 3.0037937237453124e-05}, {"output": "output", "measure": "worst", "value": 1.5457145252639748e-07, "limit": 0.00010008438350938717}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 192432, "profile": null}], "code": null, "parameters": {}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "compiled_kernels": [], "counters": [], "profile_report": null, "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "2c5397eaa1d18cd2", "mode": "ranked", "sizes": null, "phases_s": {"starting": 0.241, "checking": 0.401, "timing": 3.742, "waiting": 0.0, "preparing": 0.24}, "code": "timed", "parameters": {"time_us": 1212.65475, "baseline_us": 4255.671250000003, "speedup": 3.5093840600550186}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}, {"code": "disturbed_but_ranked", "parameters": {"disturbance": "Other programs kept the host''s cores busy."}, "hints": []}], "held_code": null}','2027-01-01 23:21:24.299948',NULL,0,9.00178369854097695703e+02,NULL,NULL,NULL,NULL,2,NULL,'pytorch',4.03070657061236126139e-01,NULL);
INSERT INTO "results" VALUES(9,11,1,30,3,'accepted','cpu','AMD EPYC (2 cores)',6.31498949999999422289e+03,1.47304282928736679503e-01,'{"format": 1, "verdict": "accepted", "message": "6,315.0 \u00b5s against the reference''s 930.2 \u00b5s: 0.15\u00d7.", "file": null, "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel.", "Other programs kept the host''s cores busy. The time may be far off, but this judge is set to rank it all the same."], "log": "", "time_us": 6314.989499999994, "margin_us": 5666.673374999995, "baseline_us": 930.2250000000005, "speedup": 0.14730428292873668, "clock_version": 2, "held": null, "disturbance": null, "unsound": false, "metrics": {"rates": {"elements_per_s": 166045565.07972026, "operations_per_s": 498136695.2391608, "bytes_per_s": 1328364520.637762, "roofline_share": 0.07740084870622968, "bound": "memory", "precision": "fp32"}, "roofline": {"bytes_per_s": 17162144121.694202, "operations_per_s": {"fp32": 35001040224.42604, "tf32": 35001040224.42604, "fp16": 35001040224.42604, "bf16": 35001040224.42604}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.53, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 17, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 8.679739949002433e-08, "limit": 3.0047851353799062e-05}, {"output": "output", "measure": "worst", "value": 3.3586215408831777e-07, "limit": 0.00010678625510772691}], "time_us": 6314.9895, "baseline_us": 930.225, "speedup": 0.14730428292873649, "timing": {"burst_us": 6314.9895, "single_us": 2089.2055, "calls_per_burst": 1, "bursts": 9, "singles": 9, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 2043.4629999999997, "drift": 0.2501583533907697, "spread_us": [625.5165, 2089.2055, 6314.9895, 8219.5945, 9323.4085]}, "baseline_timing": {"burst_us": 930.225, "single_us": 857.3690000000001, "calls_per_burst": 1, "bursts": 6, "singles": 6, "blocking": false, "captured": false, "disturbance": "Other programs kept the host''s cores busy.", "clocks": null, "copy_us": 0.0, "error_us": 560.2744424806845, "drift": 0.251075008734446, "spread_us": [776.1804999999999, 857.3690000000001, 930.225, 2229.7555, 9295.3375]}, "rates": {"elements_per_s": 166045565.07972026, "operations_per_s": 498136695.2391608, "bytes_per_s": 1328364520.637762, "roofline_share": 0.07740084870622968, "bound": "memory", "precision": "fp32"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "families": [], "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "Case ''uneven-d3f916a44d4c0123'' was given the sizes {''COLS'': 1001, ''ROWS'': 59}.", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "families": ["signs", "wide"], "checks": [{"output": "output", "measure": "diff2", "value": 6.030240404871925e-08, "limit": 3.0042264396117577e-05}, {"output": "output", "measure": "worst", "value": 1.8424965730901022e-07, "limit": 0.00010010033442902131}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 236496, "profile": null}], "code": null, "parameters": {}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "compiled_kernels": [], "counters": [], "profile_report": null, "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "memory_bytes": 25273536512, "driver": null, "versions": {"kerneljudge": "0.2.0.dev0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "helion": "1.5.2", "cupy-cuda13x": "14.3.0", "tilelang": "0.1.16", "nvidia-cutlass-dsl": "4.9.1", "apache-tvm-ffi": "0.1.12", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "2c5397eaa1d18cd2", "mode": "ranked", "sizes": null, "phases_s": {"starting": 0.196, "checking": 0.39, "timing": 2.781, "waiting": 0.0, "preparing": 0.258}, "code": "timed", "parameters": {"time_us": 6314.989499999994, "baseline_us": 930.2250000000005, "speedup": 0.14730428292873668}, "hints": [], "warning_codes": [{"code": "no_custom_kernel", "parameters": {}, "hints": []}, {"code": "disturbed_but_ranked", "parameters": {"disturbance": "Other programs kept the host''s cores busy."}, "hints": []}], "held_code": null}','2027-01-01 23:21:27.983187',NULL,0,5.66667337499999484865e+03,NULL,NULL,NULL,NULL,2,NULL,'pytorch',7.74008487062296801628e-02,NULL);
CREATE TABLE roster_entries (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	user_id INTEGER, 
	roster_id TEXT NOT NULL, 
	full_name TEXT NOT NULL, 
	team TEXT NOT NULL, 
	email TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_roster_entries PRIMARY KEY (id), 
	CONSTRAINT fk_roster_entries_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id) ON DELETE CASCADE, 
	CONSTRAINT fk_roster_entries_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	CONSTRAINT uq_roster_entries_contest_id_roster_id UNIQUE (contest_id, roster_id), 
	CONSTRAINT uq_roster_entries_user_id_contest_id UNIQUE (user_id, contest_id)
);
INSERT INTO "roster_entries" VALUES(1,1,3,'007','','Rows',NULL,'2027-01-01 23:20:40.647844');
CREATE TABLE sealed_counts (
	id INTEGER NOT NULL, 
	team_id INTEGER NOT NULL, 
	problem_id INTEGER NOT NULL, 
	uploads INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_sealed_counts PRIMARY KEY (id), 
	CONSTRAINT uq_sealed_counts_team_id_problem_id UNIQUE (team_id, problem_id), 
	CONSTRAINT fk_sealed_counts_team_id FOREIGN KEY(team_id) REFERENCES teams (id) ON DELETE CASCADE, 
	CONSTRAINT fk_sealed_counts_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id)
);
CREATE TABLE sent_forms (
	id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	answer TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_sent_forms PRIMARY KEY (id), 
	CONSTRAINT uq_sent_forms_digest UNIQUE (digest)
);
CREATE TABLE "submissions" (
	id INTEGER NOT NULL, 
	public_id TEXT NOT NULL, 
	view_key TEXT NOT NULL, 
	user_id INTEGER NOT NULL, 
	filename TEXT NOT NULL, 
	source TEXT NOT NULL, 
	mode VARCHAR(32) NOT NULL, 
	entry TEXT, 
	created_at DATETIME NOT NULL, 
	batch_id INTEGER, 
	"key" TEXT, sizes JSON, is_private BOOLEAN DEFAULT 0 NOT NULL, format VARCHAR(32) DEFAULT 'python' NOT NULL, other_files TEXT DEFAULT '{}' NOT NULL, 
	CONSTRAINT pk_submissions PRIMARY KEY (id), 
	CONSTRAINT fk_submissions_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT uq_submissions_public_id UNIQUE (public_id), 
	CONSTRAINT fk_submissions_batch_id FOREIGN KEY(batch_id) REFERENCES batches (id), 
	CONSTRAINT uq_submissions_user_id_key UNIQUE (user_id, "key")
);
INSERT INTO "submissions" VALUES(1,'bae22a4aa4fdfc01','38nANFT8-N6qqRn_Wk9OQQ',3,'mine.zip','from scaling import unit


def ModelNew(x):
    return unit(x)
','ranked',NULL,'2027-01-01 23:20:40.787056',NULL,'f195f3b046328dfea37a62c4e4f72d2f308e4ca03e2ee08bd1aee92ae130acbf','null',0,'python','{"scaling.py": "def unit(x):\n    return x / x.norm(dim=1, keepdim=True)\n"}');
INSERT INTO "submissions" VALUES(2,'551dcbd268d19b77','ELoY5RZsEo0nVmDtIsyfUQ',3,'pytorch_last_column_left_out.py','import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x / torch.linalg.vector_norm(x[:, :-1], dim=1, keepdim=True)
','ranked',NULL,'2027-01-01 23:20:46.399670',NULL,'1b79845ce8e83fcc3cf3a687c2981cfa66b35e0a8822a2ce93c5e6c4e1b24061','null',0,'python','{}');
INSERT INTO "submissions" VALUES(3,'573645e36e0b92c8','h-ush2GcxF7ll4ep3Xgpzg',3,'a','import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x / torch.linalg.vector_norm(x, dim=1, keepdim=True)
','test',NULL,'2027-01-01 23:20:51.889747',1,'4ddee785f24daadb
a','null',0,'python','{}');
CREATE TABLE team_bests (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	problem_id INTEGER NOT NULL, 
	submission_id INTEGER NOT NULL, 
	team_id INTEGER NOT NULL, 
	is_frozen BOOLEAN NOT NULL, 
	device_kind VARCHAR(32) NOT NULL, 
	digest TEXT NOT NULL, 
	device_name TEXT NOT NULL, 
	time_us DOUBLE NOT NULL, 
	margin_us DOUBLE NOT NULL, 
	baseline_us DOUBLE NOT NULL, 
	clock_version INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_team_bests PRIMARY KEY (id), 
	CONSTRAINT uq_team_bests_team_id_is_frozen_problem_id_digest_device_name UNIQUE (team_id, is_frozen, problem_id, digest, device_name), 
	CONSTRAINT fk_team_bests_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id), 
	CONSTRAINT fk_team_bests_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id), 
	CONSTRAINT fk_team_bests_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id), 
	CONSTRAINT fk_team_bests_team_id FOREIGN KEY(team_id) REFERENCES teams (id) ON DELETE CASCADE
);
INSERT INTO "team_bests" VALUES(1,1,30,1,1,0,'cpu','2c5397eaa1d18cd2','AMD EPYC (2 cores)',5.77570099999999638385e+03,5.19813089999999647242e+03,5.99351124999999865412e+03,2,'2027-01-01 23:21:10.889068');
INSERT INTO "team_bests" VALUES(2,1,30,1,1,1,'cpu','2c5397eaa1d18cd2','AMD EPYC (2 cores)',5.77570099999999638385e+03,5.19813089999999647242e+03,5.99351124999999865412e+03,2,'2027-01-01 23:21:10.913456');
CREATE TABLE teams (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	code TEXT NOT NULL, 
	disqualified TEXT, 
	created_at DATETIME NOT NULL, skeleton TEXT DEFAULT '' NOT NULL, 
	CONSTRAINT pk_teams PRIMARY KEY (id), 
	CONSTRAINT uq_teams_code UNIQUE (code), 
	CONSTRAINT uq_teams_contest_id_folded_name UNIQUE (contest_id, folded_name), 
	CONSTRAINT fk_teams_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id)
);
INSERT INTO "teams" VALUES(1,1,'Rows','rows','9a7cea8484ab6bb6',NULL,'2027-01-01 23:20:40.655922','rows');
CREATE TABLE tokens (
	id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	created_at DATETIME NOT NULL, ending TEXT DEFAULT '' NOT NULL, label TEXT DEFAULT '' NOT NULL, by_password BOOLEAN DEFAULT 0 NOT NULL, last_used_at DATETIME, 
	CONSTRAINT pk_tokens PRIMARY KEY (id), 
	CONSTRAINT fk_tokens_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT uq_tokens_digest UNIQUE (digest)
);
INSERT INTO "tokens" VALUES(1,1,'32d86f0b839efc7991b5845ad0ae35f052716536518f1ee80a879335ebaae1f9','2027-01-01 23:20:21.119493','S33g','Made on the host',0,'2027-01-01 23:20:22.943255');
INSERT INTO "tokens" VALUES(2,2,'bc90989f92694f155472e2eef68cb0644d0e792e3b0a23e78778c79b6f470f09','2027-01-01 23:20:22.024672','Dxc8','Made by signing up',1,'2027-01-01 23:20:23.335051');
INSERT INTO "tokens" VALUES(3,3,'132fcaa5bae2529fe634dcc4a591e3217dada5eea6e1507d3bb21bf68ad8c6a6','2027-01-01 23:20:22.782192','ggGo','Made by signing up',1,'2027-01-01 23:20:40.803011');
CREATE TABLE unrankings (
	id INTEGER NOT NULL, 
	submission_id INTEGER NOT NULL, 
	reason TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_unrankings PRIMARY KEY (id), 
	CONSTRAINT fk_unrankings_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id), 
	CONSTRAINT uq_unrankings_submission_id UNIQUE (submission_id)
);
CREATE TABLE usage (
	id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	day INTEGER NOT NULL, 
	device_s DOUBLE NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_usage PRIMARY KEY (id), 
	CONSTRAINT uq_usage_user_id_day UNIQUE (user_id, day)
);
INSERT INTO "usage" VALUES(1,0,20819,1.32159778442382815912e+01,'2027-01-01 23:20:46.200018');
INSERT INTO "usage" VALUES(2,3,20819,1.32159778442382815912e+01,'2027-01-01 23:20:46.200025');
CREATE TABLE users (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	role VARCHAR(32) NOT NULL, 
	created_at DATETIME NOT NULL, may_send_references BOOLEAN DEFAULT 0 NOT NULL, password_hash TEXT, is_suspended BOOLEAN DEFAULT 0 NOT NULL, skeleton TEXT, 
	CONSTRAINT pk_users PRIMARY KEY (id), 
	CONSTRAINT uq_users_folded_name UNIQUE (folded_name)
);
INSERT INTO "users" VALUES(1,'operator','operator','admin','2027-01-01 23:20:21.111657',0,NULL,0,'operator');
INSERT INTO "users" VALUES(2,'chair','chair','organizer','2027-01-01 23:20:22.014821',0,'$argon2id$v=19$m=65536,t=3,p=4$gNOIyU8NBR8wGpN6xZeqFw$5zpRteQhKtKjaBuC7fzGbYPdBoMlRp5+Os5eJYo7JH0',0,'chair');
INSERT INTO "users" VALUES(3,'entrant','entrant','contestant','2027-01-01 23:20:22.775608',0,'$argon2id$v=19$m=65536,t=3,p=4$FRl1qyANGM0b7DzjKt8uTw$YWxQNInCdGenfRW5wrAAx8kFF0w/sU4ib6A9HUwJa9A',0,'entrant');
CREATE TABLE worker_devices (
	id INTEGER NOT NULL, 
	worker TEXT NOT NULL, 
	kind VARCHAR(32) NOT NULL, 
	name TEXT NOT NULL, 
	seen_s DOUBLE NOT NULL, 
	created_at DATETIME NOT NULL, fault TEXT, languages JSON, memory_bytes BIGINT, 
	CONSTRAINT pk_worker_devices PRIMARY KEY (id), 
	CONSTRAINT uq_worker_devices_worker_kind UNIQUE (worker, kind)
);
INSERT INTO "worker_devices" VALUES(1,'vm:25428','cpu','AMD EPYC (2 cores)',1.7988456594289827347e+09,'2027-01-01 23:21:22.788165',NULL,'[{"name": "pytorch", "device": "cpu", "state": "ok", "reason": ""}, {"name": "cpp", "device": "cpu", "state": "proving", "reason": ""}, {"name": "cuda", "device": "cpu", "state": "proving", "reason": ""}, {"name": "triton", "device": "cpu", "state": "ok", "reason": ""}, {"name": "bare.cpp", "device": "cpu", "state": "ok", "reason": ""}, {"name": "bare.cu", "device": "cpu", "state": "absent", "reason": "The CUDA code compiles, but it needs a GPU to run, and this judgement is on a CPU."}, {"name": "jax", "device": "cpu", "state": "ok", "reason": ""}]',25273536512);
CREATE TABLE write_probes (
	id INTEGER NOT NULL, 
	written_s DOUBLE NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_write_probes PRIMARY KEY (id)
);
CREATE INDEX ix_tokens_user_id ON tokens (user_id);
CREATE INDEX ix_rejudges_version_id ON rejudges (version_id);
CREATE INDEX ix_submissions_user_id_batch_id_created_at ON submissions (user_id, batch_id, created_at);
CREATE INDEX ix_submissions_batch_id ON submissions (batch_id);
CREATE INDEX ix_bests_in_order ON bests (problem_id, digest, device_name, device_kind, time_us, submission_id);
CREATE INDEX ix_logins_user_id ON logins (user_id);
CREATE INDEX ix_attempts_subject_created_at ON attempts (subject, created_at);
CREATE INDEX ix_contest_problems_contest_id ON contest_problems (contest_id);
CREATE INDEX ix_members_team_id ON members (team_id);
CREATE INDEX ix_announcements_contest_id ON announcements (contest_id);
CREATE INDEX ix_proposals_user_id ON proposals (user_id);
CREATE INDEX ix_proposals_problem_id ON proposals (problem_id);
CREATE INDEX ix_records_in_order ON records (problem_id, digest, device_name, submission_id);
CREATE INDEX ix_confirmations_state ON confirmations (state);
CREATE INDEX ix_confirmations_rejudge_id ON confirmations (rejudge_id);
CREATE INDEX ix_bests_by_baseline ON bests (problem_id, digest, device_name, baseline_us, clock_version);
CREATE INDEX ix_jobs_confirmation_id ON jobs (confirmation_id);
CREATE INDEX ix_jobs_submission_id ON jobs (submission_id);
CREATE INDEX ix_jobs_state_priority_turn_id ON jobs (state, priority, turn, id);
CREATE INDEX ix_jobs_contest_id ON jobs (contest_id);
CREATE INDEX ix_jobs_user_id_state_priority_turn ON jobs (user_id, state, priority, turn);
CREATE INDEX ix_jobs_batch_id_disturbances ON jobs (batch_id, disturbances);
CREATE INDEX ix_results_confirmation_id ON results (confirmation_id);
CREATE INDEX ix_results_user_id_version_id ON results (user_id, version_id);
CREATE INDEX ix_results_version_id_device_name_user_id_time_us ON results (version_id, device_name, user_id, time_us);
CREATE INDEX ix_results_review ON results (review);
CREATE INDEX ix_results_batch_id_id ON results (batch_id, id);
CREATE INDEX ix_results_batch_id_review ON results (batch_id, review);
CREATE INDEX ix_teams_contest_id_id ON teams (contest_id, id);
CREATE INDEX ix_teams_contest_id_disqualified ON teams (contest_id, disqualified);
CREATE INDEX ix_members_user_id ON members (user_id);
CREATE INDEX ix_proposals_outcome_id ON proposals (outcome, id);
CREATE INDEX ix_proposals_contest_id_outcome ON proposals (contest_id, outcome);
CREATE INDEX ix_submissions_created_at ON submissions (created_at);
CREATE INDEX ix_team_bests_by_team ON team_bests (contest_id, is_frozen, device_name, team_id, problem_id, digest, time_us, submission_id);
CREATE INDEX ix_team_bests_by_baseline ON team_bests (problem_id, digest, contest_id, is_frozen, device_name, baseline_us, team_id);
CREATE INDEX ix_team_bests_by_clock ON team_bests (problem_id, digest, contest_id, is_frozen, device_name, clock_version);
CREATE INDEX ix_results_version_id_device_name_ranked_us ON results (version_id, device_name, ranked_us);
CREATE UNIQUE INDEX ix_users_skeleton ON users (skeleton);
CREATE INDEX ix_teams_contest_id_skeleton ON teams (contest_id, skeleton);
CREATE INDEX ix_sent_forms_created_at ON sent_forms (created_at);
CREATE INDEX ix_jobs_rejudge_id_state ON jobs (rejudge_id, state);
CREATE INDEX ix_rejudge_changes_in_order ON rejudge_changes (rejudge_id, keeps_verdict, submission_id);
CREATE INDEX ix_excess_uploads_team_id ON excess_uploads (team_id);
CREATE INDEX ix_roster_entries_email ON roster_entries (email);
CREATE INDEX ix_proposals_operations ON proposals (operations);
CREATE INDEX ix_identities_email ON identities (email);
CREATE INDEX ix_identities_user_id ON identities (user_id);
CREATE INDEX ix_bests_by_language ON bests (problem_id, digest, device_name, language, time_us, submission_id);
CREATE INDEX ix_results_submission_id ON results (submission_id);
CREATE INDEX ix_rejudge_changes_old_result_id ON rejudge_changes (old_result_id);
CREATE INDEX ix_rejudge_changes_new_result_id ON rejudge_changes (new_result_id);
COMMIT;
