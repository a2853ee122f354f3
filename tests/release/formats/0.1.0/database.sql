BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0005');
CREATE TABLE announcements (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	text TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_announcements PRIMARY KEY (id), 
	CONSTRAINT fk_announcements_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id)
);
INSERT INTO "announcements" VALUES(1,1,'Welcome.','2026-12-25 22:30:02.712590');
CREATE TABLE attempts (
	id INTEGER NOT NULL, 
	subject TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_attempts PRIMARY KEY (id)
);
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	user_id INTEGER, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_audit PRIMARY KEY (id), 
	CONSTRAINT fk_audit_user_id FOREIGN KEY(user_id) REFERENCES users (id)
);
INSERT INTO "audit" VALUES(1,1,'push','unit_rows, version 1','2026-12-25 22:30:02.566694');
INSERT INTO "audit" VALUES(2,1,'create contest','cup','2026-12-25 22:30:02.675715');
INSERT INTO "audit" VALUES(3,1,'announce','1 in cup','2026-12-25 22:30:02.713203');
INSERT INTO "audit" VALUES(4,1,'decline proposal','1','2026-12-25 22:30:05.358638');
INSERT INTO "audit" VALUES(5,1,'change contest','cup: starts_at, ends_at, freezes_at','2026-12-25 22:30:05.416255');
INSERT INTO "audit" VALUES(6,1,'measure leaders','cup','2026-12-25 22:30:05.543545');
INSERT INTO "audit" VALUES(7,1,'finalize','cup','2026-12-25 22:30:14.254906');
INSERT INTO "audit" VALUES(8,1,'reveal','cup','2026-12-25 22:30:14.296719');
CREATE TABLE batches (
	id INTEGER NOT NULL, 
	public_id TEXT NOT NULL, 
	user_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_batches PRIMARY KEY (id), 
	CONSTRAINT uq_batches_public_id UNIQUE (public_id), 
	CONSTRAINT uq_batches_user_id_key UNIQUE (user_id, "key"), 
	CONSTRAINT fk_batches_user_id FOREIGN KEY(user_id) REFERENCES users (id)
);
INSERT INTO "batches" VALUES(1,'5e16ca9e4063361b',2,'k','2026-12-25 22:30:02.802979');
CREATE TABLE bests (
	id INTEGER NOT NULL, 
	problem_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	device_kind VARCHAR(32) NOT NULL, 
	device_name TEXT NOT NULL, 
	user_id INTEGER NOT NULL, 
	submission_id INTEGER NOT NULL, 
	time_us DOUBLE NOT NULL, 
	speedup DOUBLE NOT NULL, 
	created_at DATETIME NOT NULL, margin_us DOUBLE DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_bests PRIMARY KEY (id), 
	CONSTRAINT uq_bests_problem_id_digest_device_name_user_id UNIQUE (problem_id, digest, device_name, user_id), 
	CONSTRAINT fk_bests_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id), 
	CONSTRAINT fk_bests_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_bests_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id)
);
INSERT INTO "bests" VALUES(1,1,'25ca845be9a223db','cpu','AMD EPYC (2 cores)',2,1,9.56077749999999696242e+02,1.28109324790792378223e+00,'2026-12-25 22:30:14.276156',1.91215549999999936403e+01);
CREATE TABLE contest_problems (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	problem_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_contest_problems PRIMARY KEY (id), 
	CONSTRAINT uq_contest_problems_problem_id_contest_id UNIQUE (problem_id, contest_id), 
	CONSTRAINT fk_contest_problems_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id), 
	CONSTRAINT fk_contest_problems_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id)
);
INSERT INTO "contest_problems" VALUES(1,1,1,0,'2026-12-25 22:30:02.635371');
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
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_contests PRIMARY KEY (id), 
	CONSTRAINT uq_contests_slug UNIQUE (slug)
);
INSERT INTO "contests" VALUES(1,'cup','The Cup','',NULL,'1612c4b7cd56ce5b','2026-12-25 12:30:05.370828','2026-12-25 22:30:05.370845','2026-12-25 21:30:05.370849',1,0,0,1,1,1,2,'speedup',0.1,'{"contest": "cup", "device": "AMD EPYC (2 cores)", "frozen_at": null, "is_final": true, "columns": [{"problem": "unit_rows", "title": "Unit rows", "baseline_us": 1224.8247499999995}], "rows": [{"rank": 1, "is_tied": false, "team": "\u5c0f\u961f", "members": ["\u5185\u6838"], "solved": 1, "score": 1.187481715618515, "low": 1.1641977604103086, "high": 1.2117160363454234, "cells": [{"problem": "unit_rows", "time_us": 1031.4472500000002, "margin_us": 20.628945000000005, "speedup": 1.187481715618515, "submission_id": "99eae25ad42597de", "was_measured_again": true, "pending": 0}], "disqualified": null}]}','2026-12-25 22:30:02.621310');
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
	stands BOOLEAN DEFAULT 1 NOT NULL, 
	priority INTEGER DEFAULT '0' NOT NULL, 
	user_id INTEGER, 
	turn INTEGER DEFAULT '0' NOT NULL, 
	started_s DOUBLE, 
	was_lost BOOLEAN DEFAULT 0 NOT NULL, 
	contest_id INTEGER, 
	CONSTRAINT pk_jobs PRIMARY KEY (id), 
	CONSTRAINT fk_jobs_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_jobs_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id), 
	CONSTRAINT fk_jobs_version_id FOREIGN KEY(version_id) REFERENCES problem_versions (id), 
	CONSTRAINT fk_jobs_rejudge_id FOREIGN KEY(rejudge_id) REFERENCES rejudges (id), 
	CONSTRAINT fk_jobs_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id)
);
INSERT INTO "jobs" VALUES(1,NULL,1,NULL,'done',1,0,'worker',NULL,NULL,'2026-12-25 22:30:02.560692',NULL,1,0,NULL,0,1.79823780258598470691e+09,0,NULL);
INSERT INTO "jobs" VALUES(2,1,1,NULL,'done',1,0,'worker',NULL,NULL,'2026-12-25 22:30:02.741181',NULL,1,0,2,0,1.79823780275299263003e+09,0,NULL);
INSERT INTO "jobs" VALUES(3,2,1,NULL,'done',1,0,'worker',NULL,NULL,'2026-12-25 22:30:02.832532',NULL,1,1,2,0,1.79823780283599352841e+09,0,NULL);
INSERT INTO "jobs" VALUES(4,NULL,2,NULL,'done',1,0,'worker',NULL,NULL,'2026-12-25 22:30:02.867890',NULL,1,1,2,0,1.79823780532099294663e+09,0,NULL);
INSERT INTO "jobs" VALUES(5,1,1,'AMD EPYC (2 cores)','done',1,0,'worker',NULL,NULL,'2026-12-25 22:30:05.542893',NULL,0,1,NULL,0,1798237808.28702,0,1);
INSERT INTO "jobs" VALUES(6,1,1,'AMD EPYC (2 cores)','done',1,0,'worker',NULL,NULL,'2026-12-25 22:30:05.542900',NULL,0,1,NULL,0,1.79823781094099879266e+09,0,1);
INSERT INTO "jobs" VALUES(7,1,1,'AMD EPYC (2 cores)','done',1,0,'worker',NULL,NULL,'2026-12-25 22:30:05.542901',NULL,0,1,NULL,0,1.79823781418399071692e+09,0,1);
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
INSERT INTO "members" VALUES(1,1,1,2,'2026-12-25 22:30:02.696272');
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
	report JSON, 
	CONSTRAINT pk_problem_versions PRIMARY KEY (id), 
	CONSTRAINT fk_problem_versions_author_id FOREIGN KEY(author_id) REFERENCES users (id), 
	CONSTRAINT fk_problem_versions_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id), 
	CONSTRAINT uq_problem_versions_problem_id_number UNIQUE (problem_id, number)
);
INSERT INTO "problem_versions" VALUES(1,1,'25ca845be9a223db','{"slug": "unit_rows", "manifest": {"format": 1, "title": "Unit rows", "tags": ["reduction"], "difficulty": "easy", "precision": "fp32", "mode": "as_constructed", "measures": [], "own_check": false, "needs_custom_kernel": false, "reference_modules": [], "operations": "3 * ROWS * COLS", "bytes": null, "torch_compile": true, "limits": {"build_s": 600.0, "run_s": 60.0, "memory_mib": 16384}, "cases": [{"name": "sample", "hidden": false, "timed": true, "measures": [], "gpu": {"ROWS": 16384, "COLS": 4096}, "cpu": {"ROWS": 256, "COLS": 4096}}, {"name": "uneven-d3f916a44d4c0123", "hidden": true, "timed": false, "measures": [], "gpu": {"ROWS": 1001, "COLS": 3001}, "cpu": {"ROWS": 33, "COLS": 1001}}]}, "reference": "import torch\n\nROWS, COLS = 16384, 4096\n\n\nclass Model(torch.nn.Module):\n    def forward(self, x: torch.Tensor) -> torch.Tensor:\n        return x / x.square().sum(dim=1, keepdim=True).sqrt()\n\n\ndef get_inputs() -> list[torch.Tensor]:\n    return [torch.randn(ROWS, COLS)]\n\n\ndef get_init_inputs() -> list[object]:\n    return []\n", "statement": "Scale each row of a matrix to length one:\n\n    y[i, j] = x[i, j] / sqrt(sum_k x[i, k]\u00b2)\n\n`forward(x)` takes a float32 matrix of `ROWS` \u00d7 `COLS` standard normal values, and returns one of the same shape.\n", "starters": {"pytorch.py": "import torch\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x: torch.Tensor) -> torch.Tensor:\n        return x * (x * x).sum(dim=1, keepdim=True).rsqrt()\n"}}','2026-12-25 22:30:02.558539',1,'[{"path": "submissions/accepted/pytorch_norm.py", "verdict": "accepted", "source": "import torch\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x: torch.Tensor) -> torch.Tensor:\n        return x / torch.linalg.vector_norm(x, dim=1, keepdim=True)\n"}, {"path": "submissions/wrong_answer/pytorch_last_column_left_out.py", "verdict": "wrong_answer", "source": "import torch\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x: torch.Tensor) -> torch.Tensor:\n        return x / torch.linalg.vector_norm(x[:, :-1], dim=1, keepdim=True)\n"}]',1,'TT0fOg7DUGy8mgDUG2Xaog','published','{"problem": "unit_rows", "problem_version": "25ca845be9a223db", "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "driver": null, "versions": {"kerneljudge": "0.1.0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "flaws": [], "warnings": [], "trials": [{"path": "starters/pytorch.py", "expected": "accepted", "verdict": "accepted", "message": "The outputs are right. They were not timed.", "is_skipped": false, "speedup": null}, {"path": "submissions/accepted/pytorch_norm.py", "expected": "accepted", "verdict": "accepted", "message": "3,123.7 \u00b5s against the reference''s 1,076.8 \u00b5s: 0.34x.", "is_skipped": false, "speedup": 0.34473321279205843}, {"path": "submissions/wrong_answer/pytorch_last_column_left_out.py", "expected": "wrong_answer", "verdict": "wrong_answer", "message": "Case ''sample'', call 1: the relative L2 error of output (diff2) is 0.000204, over the limit of 3e-05. The worst element is [245, 862]: got -0.0600091964, expected -0.0599556362. That is a near miss, about the error of TF32 or half precision, where this problem asks for float32: `tl.dot` defaults to TF32 unless it is given input_precision=\"ieee\". An approximate formula, such as GELU by tanh, looks the same.", "is_skipped": false, "speedup": null}], "judge_error": null, "passed": true}');
INSERT INTO "problem_versions" VALUES(2,2,'832fc697315f9423','{"slug": "tanh", "manifest": {"format": 1, "title": "Tanh", "tags": [], "difficulty": null, "precision": "fp32", "mode": "as_constructed", "measures": [], "own_check": false, "needs_custom_kernel": false, "reference_modules": [], "operations": null, "bytes": null, "torch_compile": false, "limits": {"build_s": 600.0, "run_s": 60.0, "memory_mib": 16384}, "cases": [{"name": "default", "hidden": false, "timed": true, "measures": [], "gpu": {}, "cpu": {}}]}, "reference": "import torch\n\nclass Model(torch.nn.Module):\n    def __init__(self, *given):\n        super().__init__()\n        pass\n    def forward(self, x):\n        return x.tanh()\nROWS = 64\ndef get_inputs():\n    return [torch.randn(ROWS, 256)]\n", "statement": "", "starters": {}}','2026-12-25 22:30:02.861570',0,'[{"path": "submissions/accepted/solution.py", "verdict": "accepted", "source": "import torch\n\nclass ModelNew(torch.nn.Module):\n    def __init__(self, *given):\n        super().__init__()\n        pass\n    def forward(self, x):\n        return x.tanh()\n"}]',NULL,'hTJc7FhmG5QDi6zo2e6cZw','published','{"problem": "small", "problem_version": "930e46c099c18fa6", "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "driver": null, "versions": {"kerneljudge": "0.1.0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "flaws": [], "warnings": [], "trials": [{"path": "submissions/accepted/solution.py", "expected": "accepted", "verdict": "accepted", "message": "54.1 \u00b5s against the reference''s 130.4 \u00b5s: 2.41x.", "is_skipped": false, "speedup": 2.4094267378369896}], "judge_error": null, "passed": true}');
CREATE TABLE "problems" (
	id INTEGER NOT NULL, 
	slug TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	current_number INTEGER, is_hidden BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_problems PRIMARY KEY (id), 
	CONSTRAINT uq_problems_slug UNIQUE (slug)
);
INSERT INTO "problems" VALUES(1,'unit_rows','2026-12-25 22:30:02.544776',1,0);
INSERT INTO "problems" VALUES(2,'proposal:a21adcba4f858f9cfa7a697f03fd7094260073324612e4236630372f3a3142ad','2026-12-25 22:30:02.860559',NULL,0);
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
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_proposals PRIMARY KEY (id), 
	CONSTRAINT fk_proposals_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_proposals_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id), 
	CONSTRAINT fk_proposals_version_id FOREIGN KEY(version_id) REFERENCES problem_versions (id), 
	CONSTRAINT fk_proposals_problem_id FOREIGN KEY(problem_id) REFERENCES problems (id)
);
INSERT INTO "proposals" VALUES(1,2,NULL,2,NULL,'Tanh','Write tanh.','declined','Too easy.','2026-12-25 22:30:02.867200');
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
INSERT INTO "records" VALUES(1,1,'25ca845be9a223db','AMD EPYC (2 cores)',1,9.56077749999999696242e+02,'2026-12-25 22:30:14.276156');
CREATE TABLE rejudges (
	id INTEGER NOT NULL, 
	version_id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	outcome VARCHAR(32), 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_rejudges PRIMARY KEY (id), 
	CONSTRAINT fk_rejudges_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_rejudges_version_id FOREIGN KEY(version_id) REFERENCES problem_versions (id)
);
CREATE TABLE results (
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
	created_at DATETIME NOT NULL, review VARCHAR(32), counts BOOLEAN DEFAULT 1 NOT NULL, margin_us DOUBLE DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_results PRIMARY KEY (id), 
	CONSTRAINT fk_results_job_id FOREIGN KEY(job_id) REFERENCES jobs (id), 
	CONSTRAINT fk_results_submission_id FOREIGN KEY(submission_id) REFERENCES submissions (id), 
	CONSTRAINT fk_results_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_results_version_id FOREIGN KEY(version_id) REFERENCES problem_versions (id), 
	CONSTRAINT uq_results_job_id UNIQUE (job_id)
);
INSERT INTO "results" VALUES(1,2,1,1,2,'accepted','cpu','AMD EPYC (2 cores)',9.56077749999999696242e+02,1.28109324790792378223e+00,'{"format": 1, "verdict": "accepted", "message": "956.1 \u00b5s against the reference''s 1,224.8 \u00b5s: 1.28x.", "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "", "time_us": 956.0777499999997, "margin_us": 19.121554999999994, "baseline_us": 1224.8247499999995, "speedup": 1.2810932479079238, "held": null, "metrics": {"rates": {"elements_per_s": 1096747623.2973733, "operations_per_s": 3290242869.8921194, "bytes_per_s": 8773980986.378986, "roofline_share": 0.25548530183142865, "bound": "memory"}, "roofline": {"bytes_per_s": 34342410007.477184, "operations_per_s": {"fp32": 180896498252.2294, "tf32": 180896498252.2294, "fp16": 180896498252.2294, "bf16": 180896498252.2294}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.339, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 63, "weights": "seed", "checks": [{"output": "output", "measure": "diff2", "value": 9.378606335985777e-08, "limit": 3.004644690083505e-05}, {"output": "output", "measure": "worst", "value": 3.191229609456059e-07, "limit": 0.0001001214671069229}], "time_us": 956.0777499999999, "baseline_us": 1224.8247499999998, "speedup": 1.2810932479079236, "timing": {"burst_us": 718.3826875, "single_us": 957.5777499999999, "calls_per_burst": 8, "bursts": 4, "singles": 16, "blocking": false, "copy_us": 0.0, "error_us": 28.19425000000001, "spread_us": [711.496625, 715.7806249999999, 718.3826875, 720.5796250000001, 723.6482500000001]}, "baseline_timing": {"burst_us": 947.6945, "single_us": 1226.3247499999998, "calls_per_burst": 4, "bursts": 5, "singles": 16, "blocking": false, "copy_us": 0.0, "error_us": 41.87712500000009, "spread_us": [940.0604999999999, 940.301, 947.6945, 949.9464999999999, 995.72725]}, "rates": {"elements_per_s": 1096747623.2973733, "operations_per_s": 3290242869.8921194, "bytes_per_s": 8773980986.378986, "roofline_share": 0.25548530183142865, "bound": "memory"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "checks": [{"output": "output", "measure": "diff2", "value": 5.2493728096432384e-08, "limit": 3e-05}, {"output": "output", "measure": "worst", "value": 1.263349911006676e-07, "limit": 0.0001}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 132304, "profile": null}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "driver": null, "versions": {"kerneljudge": "0.1.0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "25ca845be9a223db", "mode": "ranked", "phases_s": {"starting": 3.931, "preparing": 0.511, "baseline": 1.213, "checking": 0.333, "timing": 1.05}}','2026-12-25 22:30:02.770509',NULL,1,1.91215549999999936403e+01);
INSERT INTO "results" VALUES(2,3,2,1,2,'wrong_answer','cpu','AMD EPYC (2 cores)',NULL,NULL,'{"format": 1, "verdict": "wrong_answer", "message": "Case ''sample'', call 1: the relative L2 error of output (diff2) is 0.000217, over the limit of 3e-05. The worst element is [192, 3763]: got 0.0670715496, expected 0.0670003296. That is a near miss, about the error of TF32 or half precision, where this problem asks for float32: `tl.dot` defaults to TF32 unless it is given input_precision=\"ieee\". An approximate formula, such as GELU by tanh, looks the same.", "line": null, "diagnostics": [], "warnings": [], "log": "", "time_us": null, "margin_us": null, "baseline_us": null, "speedup": null, "held": null, "metrics": null, "cases": [{"name": "sample", "hidden": false, "passed": false, "calls_checked": 1, "weights": "seed", "checks": [{"output": "output", "measure": "diff2", "value": 0.0002167772558138956, "limit": 3e-05}, {"output": "output", "measure": "worst", "value": 0.0008619636927685485, "limit": 0.0001}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": null, "custom_kernels": null, "builds": [], "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "driver": null, "versions": {"kerneljudge": "0.1.0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "25ca845be9a223db", "mode": "ranked", "phases_s": {"starting": 0.176, "preparing": 0.186, "baseline": 1.045, "checking": 0.351}}','2026-12-25 22:30:02.844982',NULL,1,0.0);
INSERT INTO "results" VALUES(3,5,1,1,2,'accepted','cpu','AMD EPYC (2 cores)',709.09475,1.33293470301394800792e+00,'{"format": 1, "verdict": "accepted", "message": "709.1 \u00b5s against the reference''s 945.2 \u00b5s: 1.33x.", "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "", "time_us": 709.09475, "margin_us": 6.885189822572672, "baseline_us": 945.1769999999997, "speedup": 1.332934703013948, "held": null, "metrics": {"rates": {"elements_per_s": 1478753015.728857, "operations_per_s": 4436259047.186571, "bytes_per_s": 11830024125.830856, "roofline_share": 0.3444727415244058, "bound": "memory"}, "roofline": {"bytes_per_s": 34342410007.477184, "operations_per_s": {"fp32": 180896498252.2294, "tf32": 180896498252.2294, "fp16": 180896498252.2294, "bf16": 180896498252.2294}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.314, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 44, "weights": "seed", "checks": [{"output": "output", "measure": "diff2", "value": 9.052842386836332e-08, "limit": 3.00473008140084e-05}, {"output": "output", "measure": "worst", "value": 2.770415790109837e-07, "limit": 0.00010010759857077232}], "time_us": 709.09475, "baseline_us": 945.1769999999999, "speedup": 1.3329347030139482, "timing": {"burst_us": 709.09475, "single_us": 543.4639999999999, "calls_per_burst": 4, "bursts": 7, "singles": 5, "blocking": false, "copy_us": 0.0, "error_us": 3.442594911286336, "spread_us": [695.71225, 707.4667499999999, 709.09475, 716.575, 735.1034999999999]}, "baseline_timing": {"burst_us": 945.1769999999999, "single_us": 878.3820000000001, "calls_per_burst": 1, "bursts": 17, "singles": 17, "blocking": false, "copy_us": 0.0, "error_us": 661.694423506625, "spread_us": [583.048, 878.3820000000001, 945.1769999999999, 3606.6180000000004, 8292.013]}, "rates": {"elements_per_s": 1478753015.728857, "operations_per_s": 4436259047.186571, "bytes_per_s": 11830024125.830856, "roofline_share": 0.3444727415244058, "bound": "memory"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "checks": [{"output": "output", "measure": "diff2", "value": 5.5904363297378976e-08, "limit": 3e-05}, {"output": "output", "measure": "worst", "value": 1.0569855459599052e-07, "limit": 0.0001}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 132304, "profile": null}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "driver": null, "versions": {"kerneljudge": "0.1.0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "25ca845be9a223db", "mode": "ranked", "phases_s": {"starting": 0.199, "preparing": 0.289, "baseline": 1.067, "checking": 0.398, "timing": 0.781}}','2026-12-25 22:30:08.296626',NULL,0,6.88518982257267175839e+00);
INSERT INTO "results" VALUES(4,6,1,1,2,'accepted','cpu','AMD EPYC (2 cores)',1.03144725000000016734e+03,1.23619603426156765557e+00,'{"format": 1, "verdict": "accepted", "message": "1,031.4 \u00b5s against the reference''s 1,275.1 \u00b5s: 1.24x.", "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "", "time_us": 1031.4472500000002, "margin_us": 20.628945000000005, "baseline_us": 1275.071, "speedup": 1.2361960342615677, "held": null, "metrics": {"rates": {"elements_per_s": 1016606520.5952123, "operations_per_s": 3049819561.785637, "bytes_per_s": 8132852164.761699, "roofline_share": 0.23681658226638658, "bound": "memory"}, "roofline": {"bytes_per_s": 34342410007.477184, "operations_per_s": {"fp32": 180896498252.2294, "tf32": 180896498252.2294, "fp16": 180896498252.2294, "bf16": 180896498252.2294}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.322, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 29, "weights": "seed", "checks": [{"output": "output", "measure": "diff2", "value": 9.302011250156322e-08, "limit": 3.0047403517265204e-05}, {"output": "output", "measure": "worst", "value": 2.8209348101881915e-07, "limit": 0.0001001153330406705}], "time_us": 1031.44725, "baseline_us": 1275.071, "speedup": 1.2361960342615679, "timing": {"burst_us": 0.1, "single_us": 1032.94725, "calls_per_burst": 2, "bursts": 5, "singles": 10, "blocking": false, "copy_us": 0.0, "error_us": 25.323598559569877, "spread_us": [0.1, 0.1, 0.1, 0.1, 274.78999999999996]}, "baseline_timing": {"burst_us": 1275.071, "single_us": 1159.4167499999999, "calls_per_burst": 1, "bursts": 16, "singles": 16, "blocking": false, "copy_us": 0.0, "error_us": 196.10643750000003, "spread_us": [1106.8954999999999, 1159.4167499999999, 1275.071, 1943.8425, 5248.7815]}, "rates": {"elements_per_s": 1016606520.5952123, "operations_per_s": 3049819561.785637, "bytes_per_s": 8132852164.761699, "roofline_share": 0.23681658226638658, "bound": "memory"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "checks": [{"output": "output", "measure": "diff2", "value": 6.14911711556155e-08, "limit": 3e-05}, {"output": "output", "measure": "worst", "value": 1.2753990839974621e-07, "limit": 0.0001}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 132304, "profile": null}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "driver": null, "versions": {"kerneljudge": "0.1.0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "25ca845be9a223db", "mode": "ranked", "phases_s": {"starting": 0.18, "preparing": 0.395, "baseline": 1.0, "checking": 0.237, "timing": 0.824}}','2026-12-25 22:30:10.954117',NULL,0,2.06289450000000051943e+01);
INSERT INTO "results" VALUES(5,7,1,1,2,'accepted','cpu','AMD EPYC (2 cores)',1.08241737499999976534e+03,3.72876266883650497874e+00,'{"format": 1, "verdict": "accepted", "message": "1,082.4 \u00b5s against the reference''s 4,036.1 \u00b5s: 3.73x.", "line": null, "diagnostics": [], "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "", "time_us": 1082.4173749999998, "margin_us": 21.648347499999996, "baseline_us": 4036.077500000003, "speedup": 3.728762668836505, "held": null, "metrics": {"rates": {"elements_per_s": 968735373.4505601, "operations_per_s": 2906206120.3516803, "bytes_per_s": 7749882987.604481, "roofline_share": 0.22566508832423646, "bound": "memory"}, "roofline": {"bytes_per_s": 34342410007.477184, "operations_per_s": {"fp32": 180896498252.2294, "tf32": 180896498252.2294, "fp16": 180896498252.2294, "bf16": 180896498252.2294}}, "peak_memory_bytes": 4195344, "build_s": 0.0, "run_s": 0.412, "compiled_us": null, "speedup_over_compiled": null}, "cases": [{"name": "sample", "hidden": false, "passed": true, "calls_checked": 37, "weights": "seed", "checks": [{"output": "output", "measure": "diff2", "value": 9.192316952066847e-08, "limit": 3.004763380733527e-05}, {"output": "output", "measure": "worst", "value": 2.761050836852519e-07, "limit": 0.00010012662366823953}], "time_us": 1082.417375, "baseline_us": 4036.0775000000003, "speedup": 3.7287626688365014, "timing": {"burst_us": 1082.417375, "single_us": 702.1035000000002, "calls_per_burst": 4, "bursts": 4, "singles": 10, "blocking": false, "copy_us": 0.0, "error_us": 119.59800000000007, "spread_us": [796.0555, 976.5908124999999, 1082.417375, 1215.7868125, 1478.95075]}, "baseline_timing": {"burst_us": 4036.0775000000003, "single_us": 1064.8065, "calls_per_burst": 1, "bursts": 14, "singles": 14, "blocking": false, "copy_us": 0.0, "error_us": 1128.2248917076076, "spread_us": [900.1925, 1064.8065, 4036.0775000000003, 5286.2375, 7528.0105]}, "rates": {"elements_per_s": 968735373.4505601, "operations_per_s": 2906206120.3516803, "bytes_per_s": 7749882987.604481, "roofline_share": 0.22566508832423646, "bound": "memory"}, "peak_memory_bytes": 4195344, "profile": null}, {"name": "hidden-1", "hidden": true, "passed": true, "calls_checked": 0, "weights": "seed", "checks": [], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": null, "profile": null}], "withheld": {"message": "", "warnings": ["No custom kernel ran: forward called no extension and launched no Triton kernel."], "log": "", "cases": [{"name": "uneven-d3f916a44d4c0123", "hidden": true, "passed": true, "calls_checked": 3, "weights": "seed", "checks": [{"output": "output", "measure": "diff2", "value": 5.6056004170747115e-08, "limit": 3e-05}, {"output": "output", "measure": "worst", "value": 1.1663001754957529e-07, "limit": 0.0001}], "time_us": null, "baseline_us": null, "speedup": null, "timing": null, "baseline_timing": null, "rates": null, "peak_memory_bytes": 132304, "profile": null}]}, "custom_kernels": {"ran": false, "share": 0.0}, "builds": [], "environment": {"device": "cpu", "device_name": "AMD EPYC (2 cores)", "driver": null, "versions": {"kerneljudge": "0.1.0", "python": "3.11.7", "torch": "2.14.1+cu130", "triton": "3.8.0", "cxx": "c++ (Debian 12.2.0-14+deb12u1) 12.2.0", "nvcc": "13.0.88", "ninja": "1.13.2"}, "sandbox": ["landlock-11", "seccomp", "namespaces", "own-user"]}, "problem": "unit_rows", "problem_version": "25ca845be9a223db", "mode": "ranked", "phases_s": {"starting": 0.183, "preparing": 0.544, "baseline": 1.001, "checking": 0.388, "timing": 1.107}}','2026-12-25 22:30:14.193164',NULL,0,2.16483474999999963022e+01);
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
	"key" TEXT, 
	CONSTRAINT pk_submissions PRIMARY KEY (id), 
	CONSTRAINT uq_submissions_public_id UNIQUE (public_id), 
	CONSTRAINT fk_submissions_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_submissions_batch_id FOREIGN KEY(batch_id) REFERENCES batches (id), 
	CONSTRAINT uq_submissions_user_id_key UNIQUE (user_id, "key")
);
INSERT INTO "submissions" VALUES(1,'99eae25ad42597de','l25sYxLAUnfrLwd-IVCSJg',2,'mine.py','import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x / torch.linalg.vector_norm(x, dim=1, keepdim=True)
','ranked',NULL,'2026-12-25 22:30:02.738569',NULL,NULL);
INSERT INTO "submissions" VALUES(2,'2d2ec6f4f6a9e0d2','fRLGtbRtdNy6Wtko9jXE1Q',2,'wrong','import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x / torch.linalg.vector_norm(x[:, :-1], dim=1, keepdim=True)
','ranked',NULL,'2026-12-25 22:30:02.832265',1,'5e16ca9e4063361b
wrong');
CREATE TABLE teams (
	id INTEGER NOT NULL, 
	contest_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	code TEXT NOT NULL, 
	disqualified TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_teams PRIMARY KEY (id), 
	CONSTRAINT uq_teams_code UNIQUE (code), 
	CONSTRAINT uq_teams_contest_id_folded_name UNIQUE (contest_id, folded_name), 
	CONSTRAINT fk_teams_contest_id FOREIGN KEY(contest_id) REFERENCES contests (id)
);
INSERT INTO "teams" VALUES(1,1,'小队','小队','64886a742ec21309',NULL,'2026-12-25 22:30:02.695547');
CREATE TABLE tokens (
	id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	created_at DATETIME NOT NULL, ending TEXT DEFAULT '' NOT NULL, 
	CONSTRAINT pk_tokens PRIMARY KEY (id), 
	CONSTRAINT fk_tokens_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT uq_tokens_digest UNIQUE (digest)
);
INSERT INTO "tokens" VALUES(1,1,'2ea10748c2eb49c60f1215424d3773a53d1189c4295fb3731be97aca1f102af3','2026-12-25 22:30:02.179748','Uekg');
INSERT INTO "tokens" VALUES(2,2,'cd2692df8e6ba6db7672ffcfbf78fae5d7ab97e913e60be19b2239c92ccc1da0','2026-12-25 22:30:02.183170','SAIA');
CREATE TABLE usage (
	id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	day INTEGER NOT NULL, 
	device_s DOUBLE NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_usage PRIMARY KEY (id), 
	CONSTRAINT uq_usage_user_id_day UNIQUE (user_id, day)
);
INSERT INTO "usage" VALUES(1,0,20812,4.70601879501342779121e+00,'2026-12-25 22:30:02.792965');
INSERT INTO "usage" VALUES(2,2,20812,4.70601879501342779121e+00,'2026-12-25 22:30:02.792970');
CREATE TABLE users (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	role VARCHAR(32) NOT NULL, 
	created_at DATETIME NOT NULL, may_send_references BOOLEAN DEFAULT 0 NOT NULL, password_hash TEXT, is_suspended BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_users PRIMARY KEY (id), 
	CONSTRAINT uq_users_folded_name UNIQUE (folded_name)
);
INSERT INTO "users" VALUES(1,'chair','chair','admin','2026-12-25 22:30:02.178304',0,'$argon2id$v=19$m=65536,t=3,p=4$hL/+A1mVip+eX48QuBC86A$6Q/6Gqssv32fuIul8c3SkI9iLaBmIMRipAtD1snafJM',0);
INSERT INTO "users" VALUES(2,'内核','内核','contestant','2026-12-25 22:30:02.182677',0,NULL,0);
CREATE TABLE worker_devices (
	id INTEGER NOT NULL, 
	worker TEXT NOT NULL, 
	kind VARCHAR(32) NOT NULL, 
	name TEXT NOT NULL, 
	seen_s DOUBLE NOT NULL, 
	created_at DATETIME NOT NULL, fault TEXT, 
	CONSTRAINT pk_worker_devices PRIMARY KEY (id), 
	CONSTRAINT uq_worker_devices_worker_kind UNIQUE (worker, kind)
);
INSERT INTO "worker_devices" VALUES(1,'worker','cpu','AMD EPYC (2 cores)',1.79823780239399218564e+09,'2026-12-25 22:30:02.390084',NULL);
CREATE INDEX ix_tokens_user_id ON tokens (user_id);
CREATE INDEX ix_results_version_id_device_name_user_id_time_us ON results (version_id, device_name, user_id, time_us);
CREATE INDEX ix_results_review ON results (review);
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
CREATE INDEX ix_jobs_user_id_state_priority_turn ON jobs (user_id, state, priority, turn);
CREATE INDEX ix_jobs_state_priority_turn_id ON jobs (state, priority, turn, id);
CREATE INDEX ix_jobs_submission_id ON jobs (submission_id);
CREATE INDEX ix_jobs_rejudge_id ON jobs (rejudge_id);
CREATE INDEX ix_jobs_contest_id ON jobs (contest_id);
CREATE INDEX ix_records_in_order ON records (problem_id, digest, device_name, submission_id);
COMMIT;
