//! The routes that try something on a copy of a cluster.

use allot_model::report::{Bottlenecks, Explanation, WhatIf};

use super::{BodySpec, Handler, Route, TrialHandler};
use crate::Rule::Read;
use crate::api::openapi::describe;
use crate::api::parameter::Parameter;
use crate::api::parameter_sets::{CHANGE, FILE_NAME, FORMAT, LIST, WORK};
use crate::api::trials;

pub(super) const ROUTES: &[Route] = &[
    Route {
        path: "/apps/{id}/why",
        id: "why",
        summary: "Why an application's next task or gang waits, and what would start it",
        rule: Read,
        parameters: &[&[FORMAT]],
        body: Some(describe::<Explanation>),
        handler: Handler::Trial(TrialHandler { request_body: None, run: trials::why }),
    },
    Route {
        path: "/bottlenecks",
        id: "bottlenecks",
        summary: "All waiting work by what binds it, the most tasks first",
        rule: Read,
        parameters: &[LIST],
        body: Some(describe::<Bottlenecks>),
        handler: Handler::Trial(TrialHandler { request_body: None, run: trials::bottlenecks }),
    },
    Route {
        path: "/fit",
        id: "fit",
        summary: "What would become of some tasks if they were submitted now",
        rule: Read,
        parameters: &[WORK, &[CHANGE, FORMAT]],
        body: Some(describe::<Explanation>),
        handler: Handler::Trial(TrialHandler { request_body: None, run: trials::fit }),
    },
    Route {
        path: "/fit",
        id: "fitFile",
        summary: "What would become of an application or a manifest; it changes nothing",
        rule: Read,
        parameters: &[&[
            Parameter::text("queue", "The leaf queue, in place of the body's own."),
            FILE_NAME,
            CHANGE,
            FORMAT,
        ]],
        body: Some(describe::<Explanation>),
        handler: Handler::Trial(TrialHandler {
            request_body: Some(BodySpec {
                about: "An application as in `allot.yaml`, or a Kubernetes Pod or workload.",
                media_types: &["application/json", "application/yaml"],
                // Kubernetes stores no object of over 1.5 MiB.
                max_mebibytes: 2,
            }),
            run: trials::fit_file,
        }),
    },
    Route {
        path: "/whatif",
        id: "whatIf",
        summary: "What some changes would do to queues and to waiting and running work",
        rule: Read,
        parameters: &[&[CHANGE.required()], LIST],
        body: Some(describe::<WhatIf>),
        handler: Handler::Trial(TrialHandler { request_body: None, run: trials::what_if }),
    },
    Route {
        path: "/whatif",
        id: "whatIfFile",
        summary: "What a file, and then some changes, would do; it changes nothing",
        rule: Read,
        parameters: &[&[FILE_NAME, CHANGE], LIST],
        body: Some(describe::<WhatIf>),
        handler: Handler::Trial(TrialHandler {
            request_body: Some(BodySpec {
                about: "Part of an `allot.yaml`, a `capacity-scheduler.xml` or a `queues.yaml`.",
                media_types: &["application/json", "application/yaml", "application/xml"],
                // About 5,000 queues of ten properties each.
                max_mebibytes: 8,
            }),
            run: trials::what_if,
        }),
    },
];
